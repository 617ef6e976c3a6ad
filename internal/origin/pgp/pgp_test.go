package pgp_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/origin/origintest"
	"github.com/waybill-etl/waybill/internal/origin/pgp"
	"github.com/waybill-etl/waybill/internal/source"
)

type textContent struct{ *strings.Reader }

func (textContent) Close() error { return nil }

func decrypt(t *testing.T, message string) (string, error) {
	plaintext, err := pgp.LoadKeys("/inbox/a.csv.pgp").Decrypt(t.Context(), textContent{strings.NewReader(message)})
	if err != nil {
		return "", err
	}
	defer plaintext.Close()
	text, err := io.ReadAll(io.NewSectionReader(plaintext, 0, plaintext.Size()))
	return string(text), err
}

func TestMessagesOfGnuPG(t *testing.T) {
	g := origintest.NewGnuPG(t)
	var rows strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&rows, "%d,%d\n", i, i*i)
	}
	text := rows.String()
	writeKeys := func(text string) string {
		file := filepath.Join(t.TempDir(), "keys")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	signed, uncompressed := g.Encrypt(text, "partner"), g.Encrypt(text, "", "--compress-algo", "none")
	signedOnly := g.Run(text, "--sign", "--local-user", "partner", "--compress-algo", "none")
	const unset = "unset"
	for name, test := range map[string]struct{ message, keyFile, passphrase, signersFile, expectedError string }{
		"binary":                 {message: g.Encrypt(text, "")},
		"armored":                {message: g.Encrypt(text, "partner", "--armor"), signersFile: g.SignersFile},
		"signed":                 {message: signed, signersFile: g.SignersFile},
		"signed by anyone":       {message: g.Encrypt(text, "stranger")},
		"signed, not encrypted":  {message: signedOnly, keyFile: unset, signersFile: g.SignersFile},
		"symmetric":              {message: g.Run(text, "--symmetric", "--s2k-count", "65536", "--passphrase", origintest.PGPPassphrase), keyFile: unset},
		"concatenated signers":   {message: signed, signersFile: writeKeys(g.Run("", "--armor", "--export", "stranger") + g.Run("", "--armor", "--export", "partner"))},
		"binary signers":         {message: signed, signersFile: writeKeys(g.Run("", "--export", "stranger", "partner"))},
		"unsigned":               {message: uncompressed, signersFile: g.SignersFile, expectedError: "is not signed"},
		"unknown signer":         {message: g.Encrypt(text, "stranger"), signersFile: g.SignersFile, expectedError: "which is not in WAYBILL_PGP_SIGNERS_FILE"},
		"signed by the receiver": {message: g.Encrypt(text, "receiver", "--passphrase", origintest.PGPPassphrase), signersFile: g.SignersFile, expectedError: "which is not in"},
		"altered after signing":  {message: strings.Replace(signedOnly, "100,10000", "100,10001", 1), signersFile: g.SignersFile, expectedError: "signature of the file is not valid"},
		"altered ciphertext":     {message: uncompressed[:9000] + "xxxx" + uncompressed[9004:], expectedError: "damaged"},
		"no signers":             {message: signed, signersFile: writeKeys(""), expectedError: "it has none"},
		"another recipient":      {message: g.Run(text, "--encrypt", "--recipient", "stranger"), expectedError: "a key that is not in WAYBILL_PGP_KEY_FILE"},
		"no key":                 {message: signed, keyFile: unset, expectedError: "has no WAYBILL_PGP_KEY_FILE"},
		"public key":             {message: signed, keyFile: g.SignersFile, expectedError: "has no private key"},
		"wrong passphrase":       {message: signed, passphrase: "wrong", expectedError: "WAYBILL_PGP_PASSPHRASE does not unlock"},
		"detached signature":     {message: g.Run(text, "--armor", "--detach-sign", "--local-user", "partner"), expectedError: "not an OpenPGP message"},
		"plain text":             {message: text, expectedError: "not an OpenPGP message"},
	} {
		t.Setenv("WAYBILL_PGP_KEY_FILE", strings.TrimPrefix(cmp.Or(test.keyFile, g.KeyFile), unset))
		t.Setenv("WAYBILL_PGP_PASSPHRASE", cmp.Or(test.passphrase, origintest.PGPPassphrase))
		t.Setenv("WAYBILL_PGP_SIGNERS_FILE", test.signersFile)
		actual, err := decrypt(t, test.message)
		_, isHeld := errors.AsType[*source.Error](err)
		if test.expectedError == "" && (err != nil || actual != text) || test.expectedError != "" && (!isHeld || !strings.Contains(err.Error(), test.expectedError)) {
			t.Errorf("%s gives %d of %d bytes and the error %v, expected %q", name, len(actual), len(text), err, test.expectedError)
		}
	}

	t.Setenv("WAYBILL_PGP_KEY_FILE", g.KeyFile)
	t.Setenv("WAYBILL_PGP_PASSPHRASE", origintest.PGPPassphrase)
	t.Setenv("WAYBILL_PGP_SIGNERS_FILE", "")
	for _, message := range []string{g.Encrypt(text[:300], "partner"), g.Encrypt(text[:300], "", "--compress-algo", "none"), g.Run(text[:300], "--sign", "--local-user", "partner")} {
		for length := range len(message) {
			// The loss of a signature alone matters only with signers.
			actual, err := decrypt(t, message[:length])
			if _, isHeld := errors.AsType[*source.Error](err); !isHeld && actual != text[:300] {
				t.Fatalf("the first %d of %d bytes give %q and the error %v", length, len(message), actual, err)
			}
		}
	}
}
