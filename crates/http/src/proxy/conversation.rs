//! One client's connection: each of its requests is judged, dialled and relayed.

use std::io::ErrorKind::WouldBlock;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout};

use super::exchange::{self, Outcome};
use super::leg::Peer;
use super::message::{Plain, Request};
use super::{Failure, Passage, Proxy, Visit, dial};
use crate::{Attempt, Destination, Refusal, Route, Verdict};

/// Closing on unread bytes resets a connection, and its client would lose the answer.
const LINGER: Duration = Duration::from_secs(2);

struct Conversation<'a> {
    proxy: &'a Proxy,
    client: SocketAddr,
    own: SocketAddr,
    deadline: Mutex<Instant>,
}

struct Origin {
    peer: Peer,
    visit: Arc<Visit>,
}

pub async fn hold(proxy: &Proxy, socket: TcpStream, client: SocketAddr, own: SocketAddr) {
    let deadline = Mutex::new(Instant::now() + proxy.limits.first_request.min(proxy.limits.idle));
    let conversation = Conversation { proxy, client, own, deadline };
    let mut peer = Peer::new(socket);
    let failure = tokio::select! {
        biased;
        served = conversation.serve(&mut peer) => served.err(),
        () = conversation.expiry() => None,
    };
    if let Some(failure) = failure {
        let _ = timeout(LINGER, part(&mut peer.socket, &failure)).await;
    }
}

impl Conversation<'_> {
    async fn serve(&self, client: &mut Peer) -> Result<(), Failure> {
        let mut kept = None;
        while let Some(head) = client.head().await? {
            self.touch();
            let Request { target, destination, plain } = Request::parse(&head)?;
            let (destination, route) = self.judge(target, destination).await?;
            let Some(plain) = plain else {
                drop(kept);
                let mut origin = self.dial(Some(target), &destination, &route).await?;
                let (sent, received) = (|bytes| self.count(&origin.visit, bytes), |_| self.touch());
                let (up, mut down) = client.legs(&mut origin.peer, (&sent, &received));
                down.queued.extend_from_slice(b"HTTP/1.1 200 Connection established\r\n\r\n");
                exchange::tunnel(up, down).await;
                return Ok(());
            };

            let reusable = kept.take().filter(|origin: &Origin| {
                plain.is_repeatable && origin.can_serve(&destination, &route)
            });
            let is_reused = reusable.is_some();
            let mut origin = match reusable {
                Some(origin) => {
                    self.record(target, Some(&destination), Some(&origin.visit), &route.verdict);
                    origin
                }
                None => self.dial(Some(target), &destination, &route).await?,
            };
            let mut outcome = self.forward(&plain, client, &mut origin).await?;
            if is_reused && outcome == Outcome::Unanswered {
                origin = self.dial(None, &destination, &route).await?;
                outcome = self.forward(&plain, client, &mut origin).await?;
            }
            match outcome {
                Outcome::Unanswered => return Err(Failure::BadAnswer("the host hung up first")),
                Outcome::Open { keeps_origin } => kept = keeps_origin.then_some(origin),
                Outcome::Closed => break,
            }
        }
        Ok(())
    }

    /// A refusal is recorded here, and anything else once its address is known.
    async fn judge(
        &self,
        target: &str,
        destination: Result<Destination, Refusal>,
    ) -> Result<(Destination, Route), Failure> {
        let refuse = |destination, refusal: Refusal| {
            self.record(target, destination, None, &Verdict::Refused(refusal.clone()));
            Failure::Refused(refusal)
        };
        let destination = destination.map_err(|refusal| refuse(None, refusal))?;
        let Proxy { policy, tool, waiver, resolver, .. } = self.proxy;
        let waived = waiver.as_ref().and_then(|waiver| waiver.policy_for(&destination));
        let route =
            waived.unwrap_or(policy).resolve(&destination, tool.as_deref(), &**resolver).await;
        let is_loop = |route: &Route| route.addresses.iter().any(|to| dial::is_own(*to, self.own));
        match route {
            Ok(route) if is_loop(&route) => Err(refuse(Some(&destination), Refusal::OwnAddress)),
            Err(refusal) => Err(refuse(Some(&destination), refusal)),
            Ok(route) => Ok((destination, route)),
        }
    }

    /// `target` is `None` if the decision is on record already.
    async fn dial(
        &self,
        target: Option<&str>,
        destination: &Destination,
        route: &Route,
    ) -> Result<Origin, Failure> {
        let dialled = dial::first_to_answer(&route.addresses).await;
        let visit = Arc::new(Visit {
            time: Timestamp::now(),
            destination: destination.clone(),
            client: self.client,
            address: dialled.as_ref().map_or(route.addresses[0], |(_, address)| *address),
        });
        if let Some(target) = target {
            self.record(target, Some(destination), Some(&visit), &route.verdict);
        }
        (self.proxy.observer)(Passage::Dialled(visit.clone()));
        let (socket, _) = dialled.map_err(|error| Failure::Unreachable(error.kind()))?;
        Ok(Origin { peer: Peer::new(socket), visit })
    }

    async fn forward(
        &self,
        request: &Plain,
        client: &mut Peer,
        Origin { peer, visit }: &mut Origin,
    ) -> Result<Outcome, Failure> {
        let (sent, received) = (|bytes| self.count(visit, bytes), |_| self.touch());
        let (up, down) = client.legs(peer, (&sent, &received));
        exchange::forward(request, up, down).await
    }

    fn record(
        &self,
        url: &str,
        to: Option<&Destination>,
        visit: Option<&Visit>,
        verdict: &Verdict,
    ) {
        let (tool, ip) = (self.proxy.tool.as_deref(), visit.map(|visit| visit.address.ip()));
        self.proxy.recorder.record(Attempt { tool, url, destination: to, ip, verdict });
    }

    fn count(&self, visit: &Arc<Visit>, bytes: usize) {
        self.touch();
        (self.proxy.observer)(Passage::Sent(visit.clone(), bytes as u64));
    }

    /// Part of a head does not count, so that a client cannot stay by sending one slowly.
    fn touch(&self) {
        *self.deadline.lock().unwrap_or_else(PoisonError::into_inner) =
            Instant::now() + self.proxy.limits.idle;
    }

    async fn expiry(&self) {
        let deadline = || *self.deadline.lock().unwrap_or_else(PoisonError::into_inner);
        while deadline() > Instant::now() {
            sleep_until(deadline()).await;
        }
    }
}

impl Origin {
    /// It must be at an address that has just passed again, and have said nothing since its last answer.
    fn can_serve(&self, destination: &Destination, route: &Route) -> bool {
        self.visit.destination == *destination
            && route.addresses.contains(&self.visit.address)
            && self.peer.unread.is_empty()
            && self.peer.socket.try_read(&mut [0]).is_err_and(|error| error.kind() == WouldBlock)
    }
}

async fn part(socket: &mut TcpStream, failure: &Failure) -> std::io::Result<()> {
    socket.write_all(failure.response().unwrap_or_default().as_bytes()).await?;
    socket.shutdown().await?;
    let mut discarded = vec![0; 16 << 10];
    while socket.read(&mut discarded).await? > 0 {}
    Ok(())
}
