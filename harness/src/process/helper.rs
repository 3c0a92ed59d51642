//! The executable that runs contracts also serves as its own helper processes.

use std::env;
use std::ffi::OsString;

use super::relay::{RELAY_FLAG, run_relay};
use super::supervisor::{DETACHED_FLAG, FOREGROUND_FLAG, run_supervisor};
use super::temp_directory::{CLEANUP_FLAG, run_cleanup_process};

/// Call first in `main`. It does not return in a supervisor, a cleanup process or a sandbox relay.
pub fn run_helper_if_requested() {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    match arguments.as_slice() {
        [flag, directory] if flag == CLEANUP_FLAG => run_cleanup_process(directory.as_ref()),
        [flag, sockets, start_marker, program, arguments @ ..] if flag == RELAY_FLAG => {
            run_relay(sockets.as_ref(), start_marker.as_ref(), program, arguments)
        }
        [flag, port, directory, program, arguments @ ..] if flag == DETACHED_FLAG || flag == FOREGROUND_FLAG => {
            let port = port.to_string_lossy().parse().expect("the harness passes a port");
            run_supervisor(port, directory.as_ref(), flag == DETACHED_FLAG, program, arguments)
        }
        _ => {}
    }
}
