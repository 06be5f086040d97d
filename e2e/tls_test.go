package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/test/hubtest"
)

func issueListenerCertificate(t *testing.T, hub *hubtest.Hub, name string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "hub"}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	hub.WriteFile("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	hub.WriteFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

func TestListenersWithTLS(t *testing.T) {
	t.Parallel()
	hubtest.Need(t, "curl")
	hub := hubtest.New(t, `
callers:
  ops:
    token: ${ env.OPS_TOKEN }
    roles: [admin]
agents:
  hello:
    roles: [admin]
    output: Hello, ${ event.caller }
`, "OPS_TOKEN", "ops-token-51c2", "UNDERCOVER_TLS_CERT", "cert.pem", "UNDERCOVER_TLS_KEY", "key.pem")
	output, code := hub.Try("serve")
	require.NotZero(t, code)
	require.Contains(t, output, "UNDERCOVER_TLS_CERT")

	issueListenerCertificate(t, hub, "hub.example.com")
	hub.Token = "ops-token-51c2"
	banner := hub.Serve().Output.String()
	require.NotContains(t, banner, hub.Token)
	line := regexp.MustCompile(`curl .*`).FindString(banner)
	answer, err := hubtest.Command(t.TempDir(), []string{"OPS_TOKEN=" + hub.Token, "no_proxy=*"}, "sh", "-c", line).CombinedOutput()
	require.NoError(t, err, "%s\n%s", line, answer)
	require.Contains(t, string(answer), `"agent":"hello"`)
	for _, plain := range []string{hub.Events, hub.Admin} {
		if response, err := hubtest.Do(http.MethodGet, plain+"/healthz", ""); err == nil {
			require.Contains(t, response.Body, "HTTP request to an HTTPS server")
		}
	}

	require.Contains(t, hub.Run("agents", "list"), "hello")
	issueListenerCertificate(t, hub, "*.example.com")
	hubtest.Eventually(t, "the renewed certificate", func() bool { _, code := hub.Try("agents", "list"); return code == 0 })
}
