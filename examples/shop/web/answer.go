package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/cachegen/cachegen/examples/shop/store"
	"github.com/cachegen/cachegen/runtime/cache"
)

// request holds the parameters of every route. One that is not given is 1.
type request struct {
	ctx         context.Context
	id, cents   int64
	page, units int
}

func parse(r *http.Request) (request, error) {
	var errs []error
	number := func(name, text string, most int64) int64 {
		n, err := strconv.ParseInt(cmp.Or(text, "1"), 10, 64)
		if err != nil || n < 1 || n > most {
			errs = append(errs, fmt.Errorf("%s must be a whole number from 1 to %d", name, most))
		}
		return n
	}
	query := r.URL.Query()
	req := request{
		ctx:   r.Context(),
		id:    number("id", r.PathValue("id"), 1<<53),
		cents: number("cents", r.PathValue("cents"), 100_000_000),
		page:  int(number("page", query.Get("page"), 10_000)),
		units: int(number("units", query.Get("units"), 100)),
	}
	return req, errors.Join(errs...)
}

type problem struct {
	Error string `json:"error"`
}

// answer serves f's result with the given status, or the status that its error calls for.
func answer[T any](status int, f func(request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req, err := parse(r)
		if err != nil {
			write(w, http.StatusBadRequest, problem{err.Error()})
			return
		}
		result, err := f(req)
		switch {
		case err == nil:
			write(w, status, result)
		case errors.Is(err, store.ErrNotFound):
			write(w, http.StatusNotFound, problem{err.Error()})
		case errors.Is(err, store.ErrSoldOut):
			write(w, http.StatusConflict, problem{err.Error()})
		case errors.Is(err, cache.ErrBusy):
			w.Header().Set("Retry-After", "1")
			write(w, http.StatusServiceUnavailable, problem{"try again later"})
		case errors.Is(err, cache.ErrUnavailable):
			// An rwlock writer that cannot lock does not call the database, so a retry is safe.
			w.Header().Set("Retry-After", "5")
			write(w, http.StatusServiceUnavailable, problem{"orders are paused"})
		default:
			if r.Context().Err() == nil {
				slog.ErrorContext(r.Context(), "request failed", "route", r.Pattern, "error", err)
			}
			write(w, http.StatusInternalServerError, problem{"internal error"})
		}
	}
}

func write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
