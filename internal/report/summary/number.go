package summary

import (
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/ledger"
)

var (
	identifierPattern = regexp.MustCompile(`(?i)(^|[_ ])(id|year|code|number|no|key|zip)$`)
	decimalPattern    = regexp.MustCompile(`^(-?)([1-9]\d{3,})(\.\d+)?$`)
)

// IsAmount reports whether a column holds quantities rather than numeric identifiers.
func IsAmount(column ledger.Heading) bool {
	return column.Numeric && !identifierPattern.MatchString(column.Name)
}

// GroupDigits inserts thousands separators into a decimal number, and returns any other text unchanged.
func GroupDigits(number string) string {
	parts := decimalPattern.FindStringSubmatch(number)
	if parts == nil {
		return number
	}
	integerPart := parts[2]
	for i := len(integerPart) - 3; i > 0; i -= 3 {
		integerPart = integerPart[:i] + "," + integerPart[i:]
	}
	return parts[1] + integerPart + parts[3]
}

// GroupAmountDigits returns a copy of result with thousands separators in its amounts.
func GroupAmountDigits(result ledger.ResultSet) ledger.ResultSet {
	result.Rows = slices.Clone(result.Rows)
	for r := range result.Rows {
		result.Rows[r] = slices.Clone(result.Rows[r])
	}
	for i, column := range result.Columns {
		if !IsAmount(column) {
			continue
		}
		for _, row := range result.Rows {
			// An integer in the first column of several rows may be a year or a code, regardless of the column's name.
			if i > 0 || len(result.Rows) == 1 || strings.Contains(row[i], ".") {
				row[i] = GroupDigits(row[i])
			}
		}
	}
	return result
}
