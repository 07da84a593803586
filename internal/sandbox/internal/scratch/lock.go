package scratch

import (
	"errors"
	"os"

	"github.com/gofrs/flock"
)

// LockOn returns a lock on a folder itself, which so needs no file of its own.
func LockOn(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

// Exclusively runs do under the lock of a folder, which it makes if need be. That
// keeps whoever clears the folder from seeing an entry between its making and its locking.
func Exclusively(dir string, do func() error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := LockOn(dir)
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(do(), lock.Unlock())
}
