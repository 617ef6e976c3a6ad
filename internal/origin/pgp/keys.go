// Package pgp decrypts OpenPGP messages, and verifies who signed them.
package pgp

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source"
)

// The environment variables, each of which can be given per host.
const (
	keyFileVariable     = "WAYBILL_PGP_KEY_FILE"
	passphraseVariable  = "WAYBILL_PGP_PASSPHRASE"
	signersFileVariable = "WAYBILL_PGP_SIGNERS_FILE"
)

// Keys are a worker's keys for the files of one host.
type Keys struct {
	private, signers openpgp.EntityList
	passphrase       string
	// err is the *source.Error that says why they cannot be used.
	err error
	// Digest differs if the keys may accept other files. It reveals no secret.
	Digest string
}

// keySettings is what Keys are made from.
type keySettings struct{ keyFile, signersFile, passphrase, fileVersions string }

// keyCache has a func() *Keys for each keySettings, because unlocking a key is slow by design.
var keyCache sync.Map

// RequiresSignature reports whether the file at location must be signed.
func RequiresSignature(location string) bool {
	return origin.ParseAddress(location).GetSetting(signersFileVariable) != ""
}

// NewUnsignedError is for a file that RequiresSignature and has none.
func NewUnsignedError() error {
	return source.Errorf("the file is not signed, but %s requires a signature", signersFileVariable)
}

// LoadKeys returns the keys for the file at location. Decrypt reports a fault in their settings.
func LoadKeys(location string) *Keys {
	address := origin.ParseAddress(location)
	settings := keySettings{keyFile: address.GetSetting(keyFileVariable), signersFile: address.GetSetting(signersFileVariable), passphrase: address.GetSetting(passphraseVariable)}
	for _, file := range []string{settings.keyFile, settings.signersFile} {
		if info, err := os.Stat(file); err == nil {
			settings.fileVersions += fmt.Sprintln(info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	load, _ := keyCache.LoadOrStore(settings, sync.OnceValue(settings.readKeys))
	return load.(func() *Keys)()
}

func (s keySettings) readKeys() *Keys {
	keys := &Keys{passphrase: s.passphrase}
	var privateErr, signersErr error
	keys.private, privateErr = readKeyFile(keyFileVariable, s.keyFile)
	keys.signers, signersErr = readKeyFile(signersFileVariable, s.signersFile)
	keys.err = cmp.Or(privateErr, signersErr, keys.unlock())
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, keys.err, s.passphrase == "", len(keys.private))
	for _, entity := range append(keys.private, keys.signers...) {
		_ = entity.Serialize(hash) // it writes only the public parts
	}
	keys.Digest = fmt.Sprintf("%.8x", hash.Sum(nil))
	return keys
}

// unlock decrypts each private key that has the passphrase, and fails if none is usable afterwards.
func (k *Keys) unlock() error {
	isUsable := len(k.private) == 0
	for _, entity := range k.private {
		isUsable = entity.PrivateKey != nil && entity.DecryptPrivateKeys([]byte(k.passphrase)) == nil || isUsable
	}
	switch {
	case isUsable:
		return nil
	case k.private[0].PrivateKey == nil:
		return source.Errorf("%s has no private key; export it with gpg --export-secret-keys", keyFileVariable)
	}
	return source.Errorf("%s does not unlock the key in %s", passphraseVariable, keyFileVariable)
}

// readKeyFile reads binary keys, or any number of armored blocks.
func readKeyFile(variable, file string) (keys openpgp.EntityList, err error) {
	if file == "" {
		return nil, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		// The variable may hold the key itself by mistake, so its value is not quoted.
		return nil, source.Errorf("the worker cannot read %s: %v", variable, errors.Unwrap(err))
	}
	if len(text) > 0 && isBinary(text[0]) {
		keys, err = openpgp.ReadKeyRing(bytes.NewReader(text))
	} else {
		keys, err = readArmoredKeys(text)
	}
	if err != nil || len(keys) == 0 {
		return nil, source.Errorf("%s is not a file of OpenPGP keys: %v", variable, cmp.Or(err, errors.New("it has none")))
	}
	return keys, nil
}

func readArmoredKeys(text []byte) (keys openpgp.EntityList, err error) {
	for reader := bufio.NewReader(bytes.NewReader(text)); ; {
		block, err := armor.Decode(reader)
		if errors.Is(err, io.EOF) {
			return keys, nil
		} else if err != nil {
			return nil, err
		}
		blockKeys, err := openpgp.ReadKeyRing(block.Body)
		if keys = append(keys, blockKeys...); err != nil {
			return nil, err
		}
	}
}

// isBinary reports whether firstByte can start an OpenPGP packet. 0xEF starts a byte order mark before armor.
func isBinary(firstByte byte) bool { return firstByte&0x80 != 0 && firstByte != 0xEF }
