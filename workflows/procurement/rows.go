package procurement

import (
	"time"

	"github.com/quagmt/udecimal"
)

// ExchangeRate is the worth of one unit of a currency in euros. 0 means unknown.
type ExchangeRate struct {
	Currency string           `db:"currency" from:"Currency" upper:"true" validate:"required,len=3"`
	Code     *string          `db:"exchange_code" from:"concatenate"`
	ToEUR    udecimal.Decimal `db:"exchange_rate_to_eur" from:"ex rate to use 2019" validate:"required,gte=0"`
}

// StarFamily is a leaf of the STAR classification of purchases.
type StarFamily struct {
	Family     string  `db:"star_family" from:"Family / Famille" validate:"required"`
	Market     *string `db:"market" from:"Market/ Marché"`
	Category   *string `db:"category" from:"Category / Categorie"`
	Technology *string `db:"technology" from:"Technological Group / Regroupement Technologique"`
}

// Order is a purchase order. One requisition can give rise to several.
type Order struct {
	PONumber     string            `db:"po_number" from:"PO Number" validate:"required"`
	Requisition  *string           `db:"requisition_number" from:"Req"`
	Date         *time.Time        `db:"order_date" type:"date" from:"Order Date"`
	Status       *string           `db:"status" from:"Status"`
	Transmission *string           `db:"transmission_method" from:"Transmission Status"`
	Total        *udecimal.Decimal `db:"total" from:"Total"`
	Currency     *string           `db:"currency" from:"Currency" upper:"true" validate:"len=3"`
}

// OrderLine is one line of an Order. The export repeats the order's statuses,
// which are left out so that each fact lives once.
type OrderLine struct {
	Key                string           `db:"po_key" template:"{po_number}-{line}"`
	PONumber           string           `db:"po_number" from:"PO Number (Header)" validate:"required"`
	Line               int              `db:"line" from:"Line" validate:"required,gte=1"`
	Item               *string          `db:"item" from:"Item"`
	Total              udecimal.Decimal `db:"line_total" from:"Line Total" validate:"required"`
	Currency           string           `db:"currency" from:"Currency" upper:"true" validate:"required,len=3"`
	Account            *string          `db:"account" from:"Account"`
	ChartOfAccounts    *string          `db:"chart_of_accounts" from:"Chart Of Accounts"`
	Contract           *string          `db:"contract_number" from:"Contract Number"`
	ERP                *string          `db:"erp" from:"ERP"`
	Classification     *string          `db:"item_classification" from:"Item Classification"`
	AccountingCurrency *string          `db:"accounting_total_currency" from:"Accounting Total Currency"`
}

// Approval is one step in the approval of a document. A pending step has no times.
type Approval struct {
	DocumentNumber    string            `db:"document_number" from:"Document Number" validate:"required"`
	Document          *string           `db:"document" from:"Document"`
	DocumentTotal     *udecimal.Decimal `db:"document_total" from:"Document Total"`
	Approver          *string           `db:"approver" from:"Approver"`
	Delegates         *string           `db:"delegates" from:"Delegates"`
	Limit             *udecimal.Decimal `db:"approval_limit" from:"Approval Limit"`
	Submitted         *time.Time        `db:"submission_date_utc" from:"Submission Date (UTC)"`
	FirstNotification *time.Time        `db:"first_notification_utc" from:"First Notification (UTC)"`
	Approved          *time.Time        `db:"approval_date_utc" from:"Approval Date (UTC)"`
	ApprovedLocally   *time.Time        `db:"local_approval_date" from:"Local Approval Date"`
	Duration          *time.Duration    `db:"approval_duration" from:"Approval Duration"`
	Status            *string           `db:"status" from:"Status"`
	Note              *string           `db:"note" from:"Note"`
	Position          *int              `db:"position" from:"Position"`
	Type              *string           `db:"type" from:"Type"`
	Chain             *string           `db:"approval_chain" from:"Approval Chain"`
	Override          *string           `db:"override" from:"Override"`
	Reasons           *string           `db:"reasons" from:"Reasons"`
	SkipEscalation    *bool             `db:"skip_escalation" from:"Skip Escalation"`
}
