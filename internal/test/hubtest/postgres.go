package hubtest

import (
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// DatabasePassword is the password in the URLs that Postgres and MariaDB return.
const DatabasePassword = "correct-horse-battery"

// PostgresProgram returns the path of one of PostgreSQL's programs, which Debian keeps off the PATH.
func PostgresProgram(tb testing.TB, program string) string {
	tb.Helper()
	return Need(tb, program, "/usr/lib/postgresql/*/bin/"+program)
}

// Postgres starts an empty PostgreSQL server, and returns the URL of its database for a superuser.
func Postgres(tb testing.TB) string {
	tb.Helper()
	initdb, postgres := PostgresProgram(tb, "initdb"), PostgresProgram(tb, "postgres")
	dir, address := serverDir(tb), FreeAddress(tb)
	require.NoError(tb, os.WriteFile(filepath.Join(dir, "password"), []byte(DatabasePassword), 0o644))
	setup := Command(dir, nil, initdb, "--pgdata=data", "--username=hub", "--pwfile=password", "--auth=scram-sha-256",
		"--encoding=UTF8", "--no-locale", "--no-sync")
	output, err := unprivileged(setup).CombinedOutput()
	require.NoError(tb, err, string(output))

	host, port, _ := net.SplitHostPort(address)
	server := Launch(tb, unprivileged(Command(dir, nil, postgres, "-D", "data", "-h", host, "-p", port,
		"-c", "unix_socket_directories=", "-c", "fsync=off", "-c", "max_connections=200")))
	// Unlike SIGKILL, this lets it end its children and free its shared memory.
	tb.Cleanup(func() { server.Signal(syscall.SIGQUIT) })
	server.AwaitOutput(tb, "ready to accept connections")
	return "postgres://hub:" + DatabasePassword + "@" + address + "/postgres?sslmode=disable"
}

// serverDir makes a folder for a server that is run by unprivileged, which couldn't enter tb.TempDir.
func serverDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "undercover-db-") //nolint:usetesting // see above
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		require.NoError(tb, os.Chown(dir, nobody, nobody))
	}
	return dir
}

// nobody is the id of the user and group that own nothing.
const nobody = 65534
