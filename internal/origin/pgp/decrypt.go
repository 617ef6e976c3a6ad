package pgp

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
)

const messageKind = "OpenPGP message"

// Decrypt returns the plaintext of a message, once all of it has passed the integrity and signature checks.
// A message that fails them, or that the keys cannot read, gives a *source.Error.
func (k *Keys) Decrypt(ctx context.Context, message origin.Content) (plaintext origin.Content, err error) {
	if k.err != nil {
		return nil, k.err
	}
	err = source.CatchIOError(message, message.Size(), func(data io.ReaderAt) error {
		details, err := k.openMessage(bufio.NewReaderSize(io.NewSectionReader(data, 0, message.Size()), 64<<10))
		if err != nil {
			return err
		}
		buffer, err := decompress.ReadAll(ctx, decompress.LimitExpansion(details.UnverifiedBody, messageKind, message.Size()))
		if err != nil {
			return err
		}
		if err := k.checkSignature(details); err != nil {
			_ = buffer.Close()
			return err
		}
		plaintext = buffer
		return nil
	})
	return plaintext, err
}

func (k *Keys) openMessage(input *bufio.Reader) (*openpgp.MessageDetails, error) {
	var packets io.Reader = input
	if first, _ := input.Peek(1); len(first) == 0 || !isBinary(first[0]) {
		block, err := armor.Decode(input)
		if err != nil || block.Type != openpgp.MessageType {
			return nil, source.Errorf("the file is not an OpenPGP message; if it is a key or a detached signature, add it to exclude")
		}
		packets = block.Body
	}
	// A message that was encrypted with a passphrase gets one attempt.
	hasPrompted := false
	details, err := openpgp.ReadMessage(packets, append(k.signers[:len(k.signers):len(k.signers)], k.private...), func(_ []openpgp.Key, isSymmetric bool) ([]byte, error) {
		if hasPrompted || !isSymmetric {
			return nil, source.Errorf("%s is wrong for this file", passphraseVariable)
		}
		hasPrompted = true
		return []byte(k.passphrase), nil
	}, nil)
	switch {
	case errors.Is(err, pgperrors.ErrKeyIncorrect) && len(k.private) == 0:
		return nil, source.Errorf("the file is encrypted, and the worker has no %s", keyFileVariable)
	case errors.Is(err, pgperrors.ErrKeyIncorrect):
		return nil, source.Errorf("the file is encrypted for a key that is not in %s", keyFileVariable)
	case err != nil:
		return nil, source.NewCorruptError(messageKind, err)
	}
	return details, nil
}

// checkSignature must follow the last read of the body. The library reports no error for an unknown signer.
func (k *Keys) checkSignature(details *openpgp.MessageDetails) error {
	switch {
	case len(k.signers) == 0:
		return nil
	case !details.IsSigned:
		return NewUnsignedError()
	case details.SignedBy == nil || len(k.signers.KeysById(details.SignedByKeyId)) == 0:
		return source.Errorf("the file is signed by the key %016X, which is not in %s", details.SignedByKeyId, signersFileVariable)
	case details.SignatureError != nil:
		return source.Errorf("the signature of the file is not valid: %v", details.SignatureError)
	}
	return nil
}
