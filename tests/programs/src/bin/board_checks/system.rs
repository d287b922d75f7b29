//! What the checks do behind the library's back.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;

use nix::errno::Errno;
use nix::libc;
use pcie::{GpuAddr, PciAddress, Size};

pub fn sysfs(function: PciAddress, name: &str) -> String {
    format!("/sys/bus/pci/devices/{function}/{name}")
}

fn config_word(function: PciAddress, offset: u16) -> u16 {
    let mut word = [0; 2];
    let config = File::open(sysfs(function, "config")).unwrap();
    config.read_exact_at(&mut word, offset.into()).unwrap();
    u16::from_le_bytes(word)
}

pub fn is_bus_master(function: PciAddress) -> bool {
    config_word(function, 4) & 4 != 0
}

/// Enable Relaxed Ordering and Enable No Snoop, in Device Control.
const LOOSE_ORDERING: u16 = 1 << 4 | 1 << 11;

fn device_control_offset(function: PciAddress) -> u16 {
    let next = |&at: &u16| Some(config_word(function, at) >> 8);
    let mut capabilities = std::iter::successors(Some(config_word(function, 0x34) & 0xff), next);
    let express = capabilities.find(|&at| at == 0 || config_word(function, at) & 0xff == 0x10);
    express.filter(|&at| at != 0).unwrap() + 8
}

pub fn has_loose_ordering(function: PciAddress) -> bool {
    config_word(function, device_control_offset(function)) & LOOSE_ORDERING != 0
}

pub fn allow_loose_ordering(function: PciAddress) {
    let offset = device_control_offset(function);
    let word = (config_word(function, offset) | LOOSE_ORDERING).to_le_bytes();
    let config = File::options().write(true).open(sysfs(function, "config"));
    config.unwrap().write_all_at(&word, offset.into()).unwrap();
}

/// Runs `body` in a forked child, and returns the signal that killed it, if one did.
pub fn in_child(body: impl FnOnce()) -> Option<i32> {
    // SAFETY: the caller has no other thread, so the child may do anything.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    if child == 0 {
        body();
        std::process::exit(0);
    }
    let mut status = 0;
    // SAFETY: `status` is a valid place for the result.
    assert_eq!(unsafe { libc::waitpid(child, &raw mut status, 0) }, child);
    assert_eq!(libc::WEXITSTATUS(status), 0, "the child's check failed");
    libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status))
}

pub fn become_nobody() {
    // SAFETY: neither call takes a pointer.
    assert!(unsafe { libc::setgid(65534) == 0 && libc::setuid(65534) == 0 });
}

/// A copy of the descriptor that another process has for `path`.
pub fn borrow_file(process: u32, path: &str) -> File {
    let new_file = |fd: libc::c_long| {
        assert!(fd >= 0, "{}", std::io::Error::last_os_error());
        // SAFETY: the descriptor is new, and nobody else owns it.
        unsafe { File::from_raw_fd(fd.try_into().unwrap()) }
    };
    let leads_to_path = |fd: &i32| {
        fs::read_link(format!("/proc/{process}/fd/{fd}")).is_ok_and(|to| to.as_os_str() == path)
    };
    let fd = (0..64).find(leads_to_path).unwrap();
    // SAFETY: the call takes no pointer.
    let pidfd = new_file(unsafe { libc::syscall(libc::SYS_pidfd_open, process, 0) });
    // SAFETY: the call takes no pointer.
    new_file(unsafe { libc::syscall(libc::SYS_pidfd_getfd, pidfd.as_raw_fd(), fd, 0) })
}

/// Maps a page read-only. Gives its first byte, and the answer to making it writable.
pub fn map_then_unprotect(file: impl AsFd) -> (u8, Result<(), Errno>) {
    let (fd, anywhere) = (file.as_fd().as_raw_fd(), std::ptr::null_mut());
    // SAFETY: the page is new, is checked before it is read, and is used by nothing else.
    unsafe {
        let page = libc::mmap(anywhere, 4096, libc::PROT_READ, libc::MAP_SHARED, fd, 0);
        assert_ne!(page, libc::MAP_FAILED);
        let first = page.cast::<u8>().read_volatile();
        let answer = Errno::result(libc::mprotect(page, 4096, libc::PROT_WRITE));
        libc::munmap(page, 4096);
        (first, answer.map(drop))
    }
}

/// Takes pages out of the GPU's page tables, as a failed update would.
pub fn unmap_from_gpu(render_node: impl AsFd, address: GpuAddr, size: Size) {
    #[repr(C)]
    struct GemVa([u32; 4], [u64; 3]);
    const CLEAR: u32 = 3;
    let number = nix::request_code_write!(b'd', 0x48, size_of::<GemVa>());
    let request = GemVa([0, 0, CLEAR, 0], [address.0, 0, size.0]);
    // SAFETY: Linux only reads the request, which holds no CPU address.
    let result =
        unsafe { libc::ioctl(render_node.as_fd().as_raw_fd(), number, &raw const request) };
    assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
}
