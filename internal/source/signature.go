package source

// Signatures at the start of a file.
const (
	ZipSignature = "PK\x03\x04"
	// OLESignature starts an .xls file, and any workbook with a password.
	OLESignature = "\xD0\xCF\x11\xE0"
)
