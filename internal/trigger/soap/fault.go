package soap

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/web/inbound"
)

// refuseSOAP is for a request whose envelope hasn't been read.
func refuseSOAP(c *gin.Context, status int, detail string) {
	FaultWriter(wire.SOAPFor(c.GetHeader("Content-Type")), "", nil)(c, status, detail)
}

// transportStatuses are those that a client's HTTP layer acts on, so a fault keeps them.
var transportStatuses = []int{
	http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests, http.StatusServiceUnavailable,
}

// FaultWriter writes faults. Without a code, the status says whose fault it is.
func FaultWriter(version wire.SOAP, code string, detail []byte) inbound.Refuser {
	return func(c *gin.Context, status int, text string) {
		blame := wire.ClientFault
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			blame = wire.ServerFault
		}
		blame = cmp.Or(code, blame)
		switch {
		case slices.Contains(transportStatuses, status):
		case version == wire.SOAP12 && blame == wire.ClientFault:
			status = http.StatusBadRequest
		default:
			status = http.StatusInternalServerError
		}
		c.Data(status, version.ContentType(""), version.WriteFault(blame, text, detail))
	}
}
