package sandbox

// KindName is a value of sandbox.kind.
type KindName string

// The kinds. Auto is Docker when an image is set, else Bubblewrap, and never Host.
const (
	Auto       KindName = "auto"
	Docker     KindName = "docker"
	Bubblewrap KindName = "bwrap"
	Host       KindName = "host"
)

// HostWarning says what choosing the host kind gives up.
const HostWarning = "sandbox kind host contains nothing: agents and gates can read your files and tokens, " +
	"use the network, and reach Temporal to approve their own work"

// Options are the operator's sandbox settings. The variables named by
// sandbox.env are not among them: callers put those in a Spec.
type Options struct {
	// Kind is Auto when empty.
	Kind KindName
	// DataDir is drover's data directory. Sandboxes keep their caches and
	// scratch files in it, and can't see the rest.
	DataDir string
	// Image is the Docker image.
	Image string
	// DockerHost is the engine's socket. Empty means DOCKER_HOST, or else the usual sockets.
	DockerHost string
	// AllowHosts holds names, wildcards (*.example.com) and presets (npm). A
	// name allows ports 80 and 443, unless it ends in a port of its own.
	AllowHosts []string
	// AllowAddresses holds private addresses and CIDR ranges that an allowed name may resolve to.
	AllowAddresses []string
	// Mounts are absolute paths that are visible read-only, at the same place.
	Mounts []string
	// Services are started for each attempt.
	Services []Service
	// Memory (in bytes), CPUs and Pids limit a Docker sandbox. Zero means not set.
	Memory int64
	CPUs   float64
	Pids   int64
}

// Service is a server on the sandbox's loopback.
type Service struct {
	Name string
	// Run is a shell command that stays in the foreground. It starts in an empty
	// folder, which is also its HOME. With an Image it may be empty, for the
	// image's own command.
	Run string
	// Port accepts connections once the service is ready.
	Port int
	// Image is the service's own Docker image, if it has one.
	Image string
	// Env holds NAME=value pairs.
	Env []string
}
