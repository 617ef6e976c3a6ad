package xlsx

import (
	"context"
	"fmt"

	"github.com/klauspost/compress/zip"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
	"github.com/waybill-etl/waybill/internal/source/text"
	"github.com/waybill-etl/waybill/internal/source/xmltoken"
)

// maxMetadataBytes limits each member that is read on every open: the sheet list, the relationships and the styles.
const maxMetadataBytes = 256 << 20

// maxAttributeBytes limits an attribute of those members, since some are kept in memory.
const maxAttributeBytes = 2 << 10

func openTokenizer(ctx context.Context, member *zip.File) (*xmltoken.Tokenizer, error) {
	// The decompressor holds only memory, so it needs no Close.
	reader, err := member.Open()
	if err != nil {
		return nil, err
	}
	stream, err := text.NewStream(source.NewContextReader(ctx, reader), "", xmltoken.EncodingDeclaration)
	if err != nil {
		return nil, err
	}
	return xmltoken.New(stream), nil
}

// element is a start tag in a metadata member.
type element struct {
	tokens *xmltoken.Tokenizer
	// section is the name of the enclosing child of the root element.
	section string
	err     error // the first of getAttribute
}

// getAttribute returns "" if the attribute is absent or invalid.
func (e *element) getAttribute(name string) string {
	value, err := e.tokens.GetAttribute(name)
	if len(value) > maxAttributeBytes {
		err = fmt.Errorf("the attribute %s is longer than %d bytes", name, maxAttributeBytes)
	}
	if e.err == nil {
		e.err = err
	}
	return value
}

// visitElements calls visit for each element of a metadata member. It reads to the end, which verifies the checksum.
func visitElements(ctx context.Context, member *zip.File, visit func(*element) error) error {
	if member.UncompressedSize64 > maxMetadataBytes {
		return source.Errorf("%s in the workbook is larger than %d MB, which is the limit; save the sheet as its own file",
			decompress.NormalizeName(member), maxMetadataBytes>>20)
	}
	tokens, err := openTokenizer(ctx, member)
	if err != nil {
		return err
	}
	current := element{tokens: tokens}
	for depth := 0; current.err == nil; {
		tokens.ResetLimit()
		if depth > 0 {
			err = tokens.ReadChildToken()
		} else {
			err = tokens.ReadToken()
		}
		if err != nil {
			return source.IgnoreEOF(err)
		}
		if tokens.Kind == xmltoken.EndTag {
			depth--
		} else if tokens.Kind <= xmltoken.EmptyTag {
			if depth == 1 {
				current.section = string(tokens.Name)
			}
			if err := visit(&current); err != nil {
				return err
			}
		}
		if tokens.Kind == xmltoken.StartTag {
			depth++
		}
	}
	return current.err
}
