package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

// blobReader reads objects through one long-lived `git cat-file`.
type blobReader struct {
	repo *Repo

	mu      sync.Mutex
	cmd     *exec.Cmd
	request io.WriteCloser
	reply   *bufio.Reader
}

func (b *blobReader) read(id string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	data, err := b.exchange(id)
	if err != nil {
		b.stop()
		return nil, fmt.Errorf("read Git object %s: %w", id, err)
	}
	return data, nil
}

func (b *blobReader) exchange(id string) ([]byte, error) {
	if b.cmd == nil {
		if err := b.start(); err != nil {
			return nil, err
		}
	}
	if _, err := io.WriteString(b.request, id+"\n"); err != nil {
		return nil, err
	}
	header, err := b.reply.ReadString('\n')
	if err != nil {
		return nil, err
	}
	size, err := strconv.Atoi(strings.TrimSpace(header[strings.LastIndexByte(header, ' ')+1:]))
	if err != nil {
		return nil, fmt.Errorf("git answered %q", strings.TrimSpace(header))
	}
	data := make([]byte, size+len("\n"))
	_, err = io.ReadFull(b.reply, data)
	return data[:size], err
}

func (b *blobReader) start() error {
	cmd := b.repo.command(context.Background(), "cat-file", "--batch") // It lives until Close.
	request, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	reply, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	b.cmd, b.request, b.reply = cmd, request, bufio.NewReaderSize(reply, 64<<10)
	return nil
}

func (b *blobReader) stop() {
	if b.cmd != nil {
		_ = b.request.Close()
		_, _ = io.Copy(io.Discard, b.reply)
		_ = b.cmd.Wait()
		b.cmd = nil
	}
}

func (b *blobReader) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}
