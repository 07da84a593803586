package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// script is a sandbox whose one process is a function. With synctest's clock,
// hours pass at once. The contract in package kinds supervises real processes.
type script struct {
	Sandbox
	Spec
	body      func(*script) int
	killed    context.Context
	kill      context.CancelFunc
	tree, own atomic.Int64
}

func (s *script) Start(_ context.Context, spec Spec) (Process, error) {
	s.Spec = spec
	s.killed, s.kill = context.WithCancel(context.Background())
	return s, nil
}

func (s *script) Wait() (int, error) { return s.body(s), nil }

func (s *script) Kill() { s.kill() }

func (s *script) CPU() CPU {
	return CPU{Tree: time.Duration(s.tree.Load()), Own: time.Duration(s.own.Load())}
}

// everySecond acts until the time is up, or the process is killed.
func (s *script) everySecond(limit time.Duration, act func()) int {
	for range limit / time.Second {
		select {
		case <-s.killed.Done():
			return 143
		case <-time.After(time.Second):
			act()
		}
	}
	return 0
}

func say(w io.Writer, text string) { _, _ = io.WriteString(w, text) }

var errKey = errors.New("bad key")

func judge(line []byte) (Signal, error) {
	if string(line) == "401" {
		return KeepAlive, errKey
	}
	return map[string]Signal{"token": Progress, "result": Finished}[string(line)], nil
}

func TestTimeouts(t *testing.T) {
	const inactivity, run = 5 * time.Minute, 90 * time.Minute
	printing := func(text string) func(*script) { return func(s *script) { say(s.Stdout, text) } }
	using := func(own, tools time.Duration) func(*script) {
		return func(s *script) {
			s.own.Add(int64(own))
			s.tree.Add(int64(own + tools))
		}
	}
	agent := Watch{OnLine: judge, IgnoreOwnCPU: true}
	for name, c := range map[string]struct {
		watch Watch
		act   func(*script)
		want  error
		after time.Duration
	}{
		"silence":                   {Watch{}, func(*script) {}, ErrInactive, inactivity},
		"dots without a line end":   {Watch{}, printing("."), nil, run},
		"a gate's standard error":   {Watch{}, func(s *script) { say(s.Stderr, "x") }, nil, run},
		"an agent's standard error": {agent, func(s *script) { say(s.Stderr, "token\n") }, ErrInactive, inactivity},
		"keep-alives":               {agent, printing("ping\n"), ErrInactive, inactivity},
		"tokens":                    {agent, printing("token\r\n"), nil, run},
		"a quiet, starved tool":     {agent, using(0, 50*time.Millisecond), nil, run},
		"a quiet, busy gate":        {Watch{}, using(time.Second, 0), nil, run},
		"idle ticking":              {Watch{}, using(5*time.Millisecond, 5*time.Millisecond), ErrInactive, inactivity},
		"an agent that spins":       {agent, using(time.Second, 0), ErrInactive, inactivity},
		"endless progress":          {Watch{WallClock: time.Hour}, printing("."), ErrWallClock, time.Hour},
		"an abort":                  {agent, printing("401\n"), errKey, time.Second},
		"lingering after a result":  {agent, printing("result\n"), nil, time.Second + defaultGrace},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.watch.Inactivity = inactivity
				start := time.Now()
				box := &script{body: func(s *script) int { return s.everySecond(run, func() { c.act(s) }) }}

				result, err := Supervise(t.Context(), box, Spec{}, c.watch)

				require.ErrorIs(t, err, c.want)
				assert.Equal(t, c.after, time.Since(start))
				assert.Equal(t, err == nil, result.ExitCode == 0)
				assert.Equal(t, name == "lingering after a result", result.Finished)
			})
		})
	}
}

func TestSleepIsAnInterruptionAndNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		watch := Watch{Inactivity: time.Minute, WallClock: time.Minute, wallTime: func() time.Time {
			if time.Since(start) >= time.Minute {
				return time.Now().Add(8 * time.Hour)
			}
			return time.Now()
		}}
		_, err := Supervise(t.Context(), &script{body: func(s *script) int { return s.everySecond(time.Hour, func() {}) }}, Spec{}, watch)
		assert.Equal(t, ErrInterrupted, err)
	})
}

func TestASlowTickDelaysNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var ended time.Duration
		var progress []time.Duration
		box := &script{body: func(s *script) int {
			s.everySecond(5*time.Second, func() { say(s.Stdout, ".") })
			<-s.killed.Done()
			ended = time.Since(start)
			return 143
		}}
		_, err := Supervise(t.Context(), box, Spec{}, Watch{Inactivity: time.Minute, TickEvery: 10 * time.Second, Tick: func(last time.Time) {
			time.Sleep(time.Hour)
			progress = append(progress, last.Sub(start))
		}})
		require.ErrorIs(t, err, ErrInactive)
		assert.Equal(t, 65*time.Second, ended)
		assert.Equal(t, []time.Duration{5 * time.Second}, progress)
	})
}

func TestAResultPrintedOnBeingStoppedIsNone(t *testing.T) {
	drained := errors.New("worker is stopping")
	ctx, cancel := context.WithCancelCause(t.Context())
	box := &script{body: func(s *script) int {
		cancel(drained)
		<-s.killed.Done()
		say(s.Stdout, "result\n")
		return 0
	}}
	result, err := Supervise(ctx, box, Spec{}, Watch{OnLine: judge})
	require.ErrorIs(t, err, drained)
	assert.Equal(t, Result{Tail: "result\n"}, result)
}

func TestAFailingLogEndsTheRun(t *testing.T) {
	_, log := io.Pipe()
	require.NoError(t, log.Close())
	box := &script{body: func(s *script) int {
		say(s.Stdout, "x\n")
		<-s.killed.Done()
		return 143
	}}
	_, err := Supervise(t.Context(), box, Spec{}, Watch{Log: log})
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func TestLongLinesTakeBoundedMemory(t *testing.T) {
	const huge = 70 << 20
	chunk := bytes.Repeat([]byte("x"), 64<<10)
	var lengths []int
	var logged counter
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	box := &script{body: func(s *script) int {
		for _, size := range []int{MaxLine, huge} {
			for range size / len(chunk) {
				_, _ = s.Stdout.Write(chunk)
			}
			say(s.Stdout, "\n")
		}
		say(s.Stdout, "end")
		return 0
	}}
	result, err := Supervise(t.Context(), box, Spec{}, Watch{Log: &logged, OnLine: func(line []byte) (Signal, error) {
		lengths = append(lengths, len(line))
		return KeepAlive, nil
	}})
	require.NoError(t, err)
	assert.Equal(t, []int{MaxLine, MaxLine, len("end")}, lengths)
	assert.EqualValues(t, MaxLine+huge+len("\n\nend"), logged)
	assert.Equal(t, "end", result.Tail)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(10*MaxLine), "garbage counts too, since it grows the heap")
}

func TestLinesDoNotDependOnWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chunks := rapid.SliceOf(rapid.StringMatching(`[ab\n]{0,6}`)).Draw(t, "chunks")
		var want, got []string
		var log strings.Builder
		whole := strings.Join(chunks, "")
		for line := range strings.Lines(whole) {
			want = append(want, strings.TrimSuffix(line, "\n"))
		}
		box := &script{body: func(s *script) int {
			for _, chunk := range chunks {
				say(s.Stdout, chunk)
			}
			return 0
		}}
		result, err := Supervise(t.Context(), box, Spec{}, Watch{Log: &log, OnLine: func(line []byte) (Signal, error) {
			got = append(got, string(line))
			return Progress, nil
		}})
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, whole, log.String())
		assert.Equal(t, whole, result.Tail)
	})
}

func TestATailKeepsTheLastWholeLines(t *testing.T) {
	var tail Tail
	line := strings.Repeat("x", 1023) + "\n"
	for range 100 {
		say(&tail, line)
	}
	assert.Equal(t, strings.Repeat(line, TailSize/len(line)), tail.String())
	say(&tail, "end")
	assert.Equal(t, strings.Repeat(line, TailSize/len(line)-1)+"end", tail.String())
}
