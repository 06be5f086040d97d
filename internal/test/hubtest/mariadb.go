package hubtest

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// MariaDB starts an empty MariaDB server, and returns the URL of its database.
func MariaDB(tb testing.TB) string {
	tb.Helper()
	install, mariadbd := Need(tb, "mariadb-install-db"), Need(tb, "mariadbd", "/usr/sbin/mariadbd")
	dir, address := serverDir(tb), FreeAddress(tb)
	options := []string{
		"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--character-set-server=utf8mb4",
		"--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve",
	}
	output, err := unprivileged(Command(dir, nil, install, append(options, "--skip-test-db")...)).CombinedOutput()
	require.NoError(tb, err, string(output))

	setup := filepath.Join(dir, "setup.sql")
	require.NoError(tb, os.WriteFile(setup, []byte("create database hub;\n"+
		"grant all on hub.* to hub@'127.0.0.1' identified by '"+DatabasePassword+"';\n"), 0o644))
	host, port, _ := net.SplitHostPort(address)
	server := Launch(tb, unprivileged(Command(dir, nil, mariadbd, append(options,
		"--bind-address="+host, "--port="+port, "--socket="+filepath.Join(dir, "socket"), "--init-file="+setup)...)))
	server.AwaitOutput(tb, "ready for connections")
	return "mysql://hub:" + DatabasePassword + "@" + address + "/hub"
}
