//! Forwards loopback ports of a sandbox to the test's servers, through one Unix socket for each port.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process;
use std::{fs, io};

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_local;

use super::platform;

pub(crate) const RELAY_FLAG: &str = "--pi-conformance-relay";

/// Outside: exposes the server at `port` as a socket in `sockets`.
pub(crate) fn expose_port(sockets: &Path, port: u16) -> io::Result<()> {
    let listener = platform::bind_socket_in(sockets, &port.to_string())?;
    spawn_local(async move {
        while let Ok((mut inside, _)) = listener.accept().await {
            spawn_local(async move {
                let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
                server.set_nodelay(true)?;
                copy_bidirectional(&mut inside, &mut server).await
            });
        }
    });
    Ok(())
}

/// Inside: listens on each port that is exposed, starts the program, creates `start_marker`, and exits as a shell would.
pub(super) fn run_relay(sockets: &Path, start_marker: &Path, program: &OsString, arguments: &[OsString]) -> ! {
    let run = async {
        for socket in fs::read_dir(sockets)? {
            let socket = socket?;
            let port = socket.file_name().to_string_lossy().parse().map_err(io::Error::other)?;
            tokio::spawn(forward_connections(TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?, socket.path()));
        }
        let mut child = tokio::process::Command::new(program).args(arguments).spawn()?;
        fs::write(start_marker, "")?;
        child.wait().await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.and_then(|runtime| runtime.block_on(run)) {
        Ok(status) => process::exit(platform::to_shell_exit_code(status)),
        Err(error) => {
            eprintln!("could not run {} in the sandbox: {error}", program.display());
            process::exit(125)
        }
    }
}

async fn forward_connections(listener: TcpListener, socket: PathBuf) {
    while let Ok((mut client, _)) = listener.accept().await {
        let socket = socket.clone();
        tokio::spawn(async move {
            client.set_nodelay(true)?;
            copy_bidirectional(&mut client, &mut platform::connect_socket(&socket).await?).await
        });
    }
}
