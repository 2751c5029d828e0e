//! Joins a session with a remote server to the guard, whose calls block and so stay off the runtime.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::{io, thread};

use tokio::sync::mpsc::{Receiver, Sender};

use super::{Order, Remote, Report, Upkeep};
use crate::guard::{Inbox, Outlet, Packet, Upstream};
use crate::http::listen::{Leg, Posted, Relayed, Routes};
use crate::jsonrpc;

struct ToServer {
    orders: Sender<Order>,
    /// Present when the client speaks HTTP too.
    routes: Option<Arc<Routes>>,
}

impl Upstream for Remote {
    fn connect(&self, inbox: Inbox) -> io::Result<Box<dyn Outlet>> {
        let routes = inbox.context().and_then(|context| context.downcast::<Routes>().ok());
        let (orders, reports) =
            self.start(if routes.is_some() { Upkeep::Clients } else { Upkeep::Ours });
        if let Some(routes) = &routes {
            routes.relay_to(orders.downgrade());
        }
        let (remote, theirs) = (self.clone(), routes.clone());
        thread::Builder::new().spawn(move || remote.pump(reports, &inbox, theirs))?;
        Ok(Box::new(ToServer { orders, routes }))
    }
}

impl Outlet for ToServer {
    fn send(&self, packet: &Packet) -> io::Result<()> {
        let posted = packet.tag.as_ref().and_then(|tag| tag.downcast_ref::<Posted>());
        let (headers, ticket) = match (&self.routes, posted.filter(|_| packet.about.is_none())) {
            (Some(routes), Some(posted)) => {
                routes.note_forwarded(posted.ticket);
                (posted.headers.clone(), Some(posted.ticket))
            }
            (Some(routes), None) => (routes.credentials(packet.about.as_ref()), None),
            (None, _) => Default::default(),
        };
        let order = Order::Send { body: packet.bytes.clone(), headers, ticket };
        self.orders.blocking_send(order).map_err(|_| io::Error::other("the session has ended"))
    }

    /// Being dropped ends the orders.
    fn close(&self) {}
}

impl Remote {
    fn pump(&self, mut reports: Receiver<Report>, inbox: &Inbox, routes: Option<Arc<Routes>>) {
        let mut legs = HashMap::new();
        while let Some(report) = reports.blocking_recv() {
            match (report, &routes) {
                (Report::Head { ticket, head }, Some(routes)) => routes.begin(ticket, head),
                (Report::Message { ticket: Some(ticket), data, mark }, Some(routes)) => {
                    if data.trim_ascii().is_empty() {
                        routes.mark(ticket, mark);
                        continue;
                    }
                    let leg = legs.entry(ticket).or_insert_with(|| Leg::new(routes, ticket));
                    inbox.deliver(data, Some(Arc::new(Relayed { leg: Arc::clone(leg), mark })));
                }
                (Report::Message { data, .. }, _) if !data.trim_ascii().is_empty() => {
                    inbox.deliver(data, None);
                }
                (Report::Failed { ticket, ids, code, reason }, _) => {
                    (self.warn)(&reason);
                    if let (Some(routes), Some(ticket), []) = (&routes, ticket, &ids[..]) {
                        routes.refuse(
                            ticket,
                            jsonrpc::error(None, code.unwrap_or(jsonrpc::INTERNAL_ERROR), &reason),
                        );
                    }
                    for id in &ids {
                        match code {
                            Some(code) => {
                                inbox.deliver(jsonrpc::error(Some(id), code, &reason), None)
                            }
                            None => inbox.fail(id, &reason),
                        }
                    }
                }
                (Report::End { ticket, is_cut_short }, Some(routes)) => {
                    let leg = legs.remove(&ticket).unwrap_or_else(|| Leg::new(routes, ticket));
                    if is_cut_short {
                        leg.close_when_dropped();
                    }
                }
                (Report::Abandoned(ticket), Some(routes)) => {
                    legs.remove(&ticket);
                    routes.forget(ticket);
                }
                (Report::Gone, _) => {
                    self.is_lost.store(true, Ordering::Relaxed);
                    break;
                }
                _ => {}
            }
        }
        drop(reports);
        inbox.end();
    }
}
