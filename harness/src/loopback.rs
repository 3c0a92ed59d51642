//! Ports on the loopback interface.

use std::io;
use std::net::Ipv4Addr;

use tokio::net::{TcpListener, TcpSocket};
use tokio::task::spawn_local;

/// A listener on a free port, and that port.
pub(crate) fn bind_loopback() -> io::Result<(TcpListener, u16)> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let port = listener.local_addr()?.port();
    Ok((TcpListener::from_std(listener)?, port))
}

/// A port that refuses connections and stays reserved until the runtime ends.
///
/// It is the client end of a connection, because macOS does not answer on a port that is only bound.
pub(crate) async fn hold_closed_port() -> io::Result<u16> {
    let (listener, _) = bind_loopback()?;
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let client = socket.connect(listener.local_addr()?).await?;
    let port = client.local_addr()?.port();
    spawn_local(async move {
        let _sockets = (listener, client);
        std::future::pending::<()>().await;
    });
    Ok(port)
}
