//! A socket that the server can give up on.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use tonic::transport::server::{Connected, TcpConnectInfo};

/// The most that waits unsent in the kernel, which would otherwise take megabytes of frames that a slow link makes
/// stale. Bytes in flight do not count, so a long link is filled as before.
#[cfg(target_os = "linux")]
const UNSENT_BYTES: u32 = 128 << 10;

/// Fails when the server hangs up, or when its peer has long been silent. Keepalive pings make a live peer speak, but
/// they start only after a handshake, which a peer may never finish.
pub(crate) struct Connection {
    socket: TcpStream,
    hung_up: Pin<Box<WaitForCancellationFutureOwned>>,
    silence_timeout: Duration,
    last_heard: Instant,
    timer: Pin<Box<Sleep>>,
}

impl Connection {
    pub fn new(socket: TcpStream, hang_up: &CancellationToken, silence_timeout: Duration) -> Self {
        // If this fails, frames only queue for longer.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&socket).set_tcp_notsent_lowat(UNSENT_BYTES);
        let hung_up = Box::pin(hang_up.child_token().cancelled_owned());
        Self {
            socket,
            hung_up,
            silence_timeout,
            last_heard: Instant::now(),
            timer: Box::pin(tokio::time::sleep(silence_timeout)),
        }
    }

    fn is_timed_out(&mut self, context: &mut Context<'_>) -> bool {
        while self.timer.as_mut().poll(context).is_ready() {
            let Some(left) = self.silence_timeout.checked_sub(self.last_heard.elapsed()) else { return true };
            self.timer.set(tokio::time::sleep(left));
        }
        false
    }

    /// Turns waiting into an error once the server has hung up.
    fn unless_hung_up<T>(&mut self, poll: Poll<io::Result<T>>, context: &mut Context<'_>) -> Poll<io::Result<T>> {
        if poll.is_pending() && self.hung_up.as_mut().poll(context).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        poll
    }
}

impl Connected for Connection {
    type ConnectInfo = TcpConnectInfo;

    fn connect_info(&self) -> TcpConnectInfo {
        self.socket.connect_info()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.socket).poll_read(context, buffer);
        if poll.is_ready() {
            self.last_heard = Instant::now();
        } else if self.is_timed_out(context) {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        self.unless_hung_up(poll, context)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[io::IoSlice::new(data)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        data: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.socket).poll_write_vectored(context, data);
        self.unless_hung_up(poll, context)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
