package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// connect lets a worker reach the Unix sockets in its scratch, and no others, on kernels whose
// Landlock cannot tell them apart. PyTorch's data loaders need it.
//
// The call never goes back to the kernel, which would read the address again. The broker connects
// a socket of its own and puts that in the place of the worker's.
func (b *broker) connect(r *request) error {
	const family = 2 // bytes before the path
	address := r.memory(1, int(min(r.args[2], unix.SizeofSockaddrUnix)))
	name, _, _ := bytes.Cut(address[min(family, len(address)):], []byte{0})
	path := string(name)
	if path == "" { // an abstract name, which anyone on the machine may own
		return unix.EPERM
	}
	if !filepath.IsAbs(path) {
		path = procPath(int(r.pid), "cwd/"+path)
	}
	target, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(target) }()
	pinned := "/proc/self/fd/" + strconv.Itoa(target)
	if resolved, _ := os.Readlink(pinned); !strings.HasPrefix(resolved, b.scratch+"/") {
		return unix.EACCES
	}

	// The kernel prints the flags in octal.
	printed := field(readProc(int(r.pid), "fdinfo/"+strconv.Itoa(int(int32(r.args[0])))), "flags")
	flags, err := strconv.ParseUint(strconv.FormatInt(printed, 10), 8, 32)
	if err != nil || flags == 0 {
		return unix.EBADF
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|int(flags&unix.O_NONBLOCK), 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	if err := unix.Connect(socket, &unix.SockaddrUnix{Name: pinned}); err != nil {
		return err
	}
	given := gift{
		id: r.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD, fd: uint32(socket),
		as: uint32(r.args[0]), openFlags: uint32(flags) & unix.O_CLOEXEC,
	}
	_, err = b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&given))
	return err
}
