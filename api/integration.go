package api

import (
	"github.com/gin-gonic/gin"
)

func (s *Server) runIntegration(*gin.Context) error { return nil } // TODO
