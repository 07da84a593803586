package artifact

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
)

// PutContent stores what write produces under prefix/SHA256 and returns that
// key, so repeating it after a crash makes no second copy.
func (s *Store) PutContent(ctx context.Context, prefix Key, write func(io.Writer) error) (Key, error) {
	// The name is known only after the last byte.
	spool, err := os.CreateTemp(s.dir, "spool-*"+partialSuffix)
	if err != nil {
		return "", fmt.Errorf("storing an artifact under %s: %w", prefix, err)
	}
	defer func() { _ = spool.Close() }()
	if err := os.Remove(spool.Name()); err != nil {
		return "", fmt.Errorf("storing an artifact under %s: %w", prefix, err)
	}
	digest := sha256.New()
	if err := write(io.MultiWriter(spool, digest)); err != nil {
		return "", err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return "", fmt.Errorf("storing an artifact under %s: %w", prefix, err)
	}
	key := prefix.Join(hex.EncodeToString(digest.Sum(nil)))
	return key, s.Put(ctx, key, spool)
}

// PutBytes stores a small artifact.
func (s *Store) PutBytes(ctx context.Context, key Key, data []byte) error {
	return s.Put(ctx, key, bytes.NewReader(data))
}

// GetBytes reads a small artifact whole.
func (s *Store) GetBytes(ctx context.Context, key Key) ([]byte, error) {
	var data bytes.Buffer
	_, err := s.CopyTo(ctx, key, &data)
	return data.Bytes(), err
}

// CopyTo streams an artifact to w and returns its size.
func (s *Store) CopyTo(ctx context.Context, key Key, w io.Writer) (int64, error) {
	r, err := s.Get(ctx, key)
	if err != nil {
		return 0, err
	}
	defer func() { _ = r.Close() }()
	n, err := io.Copy(w, r)
	return n, wrap("reading", key, err)
}

// PutJSON stores a value as JSON.
func PutJSON[T any](ctx context.Context, s *Store, key Key, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return wrap("encoding", key, err)
	}
	return s.PutBytes(ctx, key, data)
}

// GetJSON reads a value that PutJSON stored.
func GetJSON[T any](ctx context.Context, s *Store, key Key) (T, error) {
	var value T
	data, err := s.GetBytes(ctx, key)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(data, &value)
	return value, wrap("decoding", key, err)
}
