// Package sqlscan splits SQL into tokens and lists the names in it, without a parser or a database.
package sqlscan

import (
	"errors"
	"regexp"
	"strings"
)

// Token is a lexical unit of SQL other than whitespace and comments.
type Token struct {
	Kind Kind
	// Text is a name as PostgreSQL reads it, a parameter's name, or the token itself.
	Text string
	// Start and End are byte offsets.
	Start, End int
}

// Kind is the lexical class of a Token.
type Kind int

// The kinds of token. A Parameter is @name.
const (
	Symbol Kind = iota
	Word
	QuotedName
	Literal
	Parameter
)

// Is reports whether the token is the given symbol or unquoted word, in lower case.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && t.Text == text
}

func (t Token) isName() bool { return t.Kind == Word || t.Kind == QuotedName }

var (
	spacePattern   = regexp.MustCompile(`^(?:\s+|--[^\r\n]*)`)
	stringPattern  = regexp.MustCompile(`^(?s:[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*')`)
	quotedPattern  = regexp.MustCompile(`^"(?:[^"]|"")*"`)
	dollarPattern  = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
	wordPattern    = regexp.MustCompile(`^[\w[:^ascii:]][\w$[:^ascii:]]*`)
	paramPattern   = regexp.MustCompile(`^@[A-Za-z_]\w*`)
	symbolPattern  = regexp.MustCompile(`^(?s:@@+|.)`)
	commentPattern = regexp.MustCompile(`/\*|\*/`)
)

// Tokenize splits SQL by PostgreSQL's lexical rules, and drops final semicolons.
func Tokenize(sql string) ([]Token, error) {
	var tokens []Token
	for offset := 0; offset < len(sql); {
		rest := sql[offset:]
		if space := spacePattern.FindString(rest); space != "" {
			offset += len(space)
			continue
		}
		if strings.HasPrefix(rest, "/*") {
			length := measureComment(rest)
			if length == 0 {
				return nil, errors.New("a /* comment is never closed")
			}
			offset += length
			continue
		}
		token, err := scanToken(rest)
		if err != nil {
			return nil, err
		}
		token.Start, token.End = offset, offset+token.End
		tokens, offset = append(tokens, token), token.End
	}
	for len(tokens) > 0 && tokens[len(tokens)-1].Is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	return tokens, nil
}

// measureComment returns the length of the block comment that starts sql, or 0 if it is not closed. Comments nest.
func measureComment(sql string) int {
	depth := 0
	for _, mark := range commentPattern.FindAllStringIndex(sql, -1) {
		if sql[mark[0]] == '/' {
			depth++
		} else if depth--; depth == 0 {
			return mark[1]
		}
	}
	return 0
}

func scanToken(sql string) (Token, error) {
	if text := stringPattern.FindString(sql); text != "" {
		return Token{Kind: Literal, Text: text, End: len(text)}, nil
	}
	if text := quotedPattern.FindString(sql); text != "" {
		return Token{Kind: QuotedName, Text: strings.ReplaceAll(text[1:len(text)-1], `""`, `"`), End: len(text)}, nil
	}
	if quote := dollarPattern.FindString(sql); quote != "" {
		body, _, closed := strings.Cut(sql[len(quote):], quote)
		if !closed {
			return Token{}, errors.New("a " + quote + " quote is never closed")
		}
		return Token{Kind: Literal, Text: body, End: len(body) + 2*len(quote)}, nil
	}
	if text := wordPattern.FindString(sql); text != "" {
		return Token{Kind: Word, Text: strings.Map(lowerASCII, text), End: len(text)}, nil
	}
	if text := paramPattern.FindString(sql); text != "" {
		return Token{Kind: Parameter, Text: text[1:], End: len(text)}, nil
	}
	if sql[0] == '\'' || sql[0] == '"' {
		return Token{}, errors.New("a " + sql[:1] + " quote is never closed")
	}
	text := symbolPattern.FindString(sql)
	return Token{Kind: Symbol, Text: text, End: len(text)}, nil
}

// lowerASCII folds a name as PostgreSQL does in UTF-8, which leaves É alone.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
