//! Relays one request and its response, or a tunnel. Both directions move at once.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Failure;
use super::leg::Leg;
use super::message::{Plain, Response};

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// The origin hung up without a word.
    Unanswered,
    /// The client may send another request.
    Open {
        keeps_origin: bool,
    },
    Closed,
}

/// Each direction ends by itself, so a client that has finished sending still gets its answer.
pub async fn tunnel(mut up: Leg<'_>, mut down: Leg<'_>) {
    // The second to end need not say so, since both sockets are then closed.
    let one_has_ended = AtomicBool::new(false);
    let upload = async {
        // An origin that has stopped listening may still have something to say.
        let _ = up.stream().await;
        if !one_has_ended.swap(true, Relaxed) {
            up.close().await;
        }
        Ok::<_, Failure>(())
    };
    let download = async {
        down.stream().await?;
        if !one_has_ended.swap(true, Relaxed) {
            down.close().await;
        }
        Ok(())
    };
    let _ = tokio::try_join!(download, upload);
}

/// An error has a response only if the client has been sent no part of a final one.
pub async fn forward(
    request: &Plain,
    mut up: Leg<'_>,
    mut down: Leg<'_>,
) -> Result<Outcome, Failure> {
    up.queued.extend_from_slice(&request.head);
    let (has_begun, mut upload) = (AtomicBool::new(false), None);
    let response = {
        let mut sending = pin!(up.body(request.framing));
        let mut answering = pin!(answer(request, &mut down, &has_begun));
        loop {
            tokio::select! {
                biased;
                sent = &mut sending, if upload.is_none() => match sent {
                    Ok(()) | Err(Failure::ReceiverGone) => upload = Some(sent),
                    Err(_) if has_begun.load(Relaxed) => return Err(Failure::SenderGone),
                    Err(failure) => return Err(failure),
                },
                response = &mut answering => break response?,
            }
        }
    };
    Ok(match response {
        None => Outcome::Unanswered,
        // The rest of the body must not be taken for a request.
        Some(_) if upload != Some(Ok(())) => return Err(Failure::ReceiverGone),
        Some(Response::Upgraded) => {
            tunnel(up, down).await;
            Outcome::Closed
        }
        Some(Response::Final { keeps_client: true, keeps_origin, .. }) => {
            Outcome::Open { keeps_origin }
        }
        Some(_) => Outcome::Closed,
    })
}

async fn answer(
    request: &Plain,
    down: &mut Leg<'_>,
    has_begun: &AtomicBool,
) -> Result<Option<Response>, Failure> {
    while let Some(head) = down.head().await.map_err(Failure::of_origin)? {
        match Response::parse(&head, request, &mut down.queued).map_err(Failure::of_origin)? {
            Response::Interim => {}
            Response::Upgraded => return Ok(Some(Response::Upgraded)),
            response @ Response::Final { framing, .. } => {
                has_begun.store(true, Relaxed);
                down.body(framing).await.map_err(|_| Failure::SenderGone)?;
                return Ok(Some(response));
            }
        }
    }
    Ok(None)
}
