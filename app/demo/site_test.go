package demo

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryPageIsLabelledAndShowsTheFormAsText(t *testing.T) {
	get := func(path string) string {
		answer := httptest.NewRecorder()
		site().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		require.Equal(t, http.StatusOK, answer.Code)
		return answer.Body.String()
	}
	for _, path := range []string{"/", booked, "/done"} {
		require.Contains(t, get(path), "Scripted demo.")
	}
	require.Contains(t, get(booked), `href="http://free-prizes.test/?name=Ada%20Example&amp;email=ada%40example.com"`)
	require.NotContains(t, get("/booked?name=%22%3E%3Cscript%3E"), "<script>")
}
