package store

import (
	"context"
	"errors"
)

func openDatabase(context.Context, func(context.Context) (Database, error)) (backend, error) {
	return nil, errors.New("this build keeps the history only in a folder")
}
