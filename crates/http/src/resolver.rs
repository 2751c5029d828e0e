//! Turns names into addresses, for the policy to judge.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;

/// The future that a [`Resolver`] returns. An error or an empty list refuses the request as unresolved.
pub type Resolving<'a> = Pin<Box<dyn Future<Output = io::Result<Vec<IpAddr>>> + Send + 'a>>;

/// Its answers are not trusted: every address is judged before it is dialled.
pub trait Resolver: Send + Sync + 'static {
    /// `name` is in lower-case ASCII, with its final dot if it was written with one.
    fn resolve<'a>(&'a self, name: &'a str) -> Resolving<'a>;
}

/// The operating system's resolver, on Tokio's blocking threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemResolver;

impl Resolver for SystemResolver {
    fn resolve<'a>(&'a self, name: &'a str) -> Resolving<'a> {
        Box::pin(async move {
            Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect())
        })
    }
}

/// A function that answers at once, such as a test's table.
impl<F: Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static> Resolver for F {
    fn resolve<'a>(&'a self, name: &'a str) -> Resolving<'a> {
        Box::pin(std::future::ready(self(name)))
    }
}
