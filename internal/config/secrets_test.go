package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnswersKeepSettingsThatSayWhoOrWhere(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"TENANT": "contoso-prod", "CRM_TENANT_ID": "contoso-prod", "APP_ENV": "contoso-prod",
		"CRM": hidden, "SESSION_ID": hidden, "SECRET_NAME": hidden, "TENANT_KEY": hidden,
	} {
		var secrets Secrets
		secrets.addVariable(name, "contoso-prod")
		require.Equal(t, want, secrets.HideCredentials("contoso-prod"), name)
		require.Equal(t, hidden, secrets.Hide("contoso-prod"), name)
	}
}
