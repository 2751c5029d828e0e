//! The client, against servers of the tests' own on 127.0.0.0/8. The policy opens one loopback address, which stands
//! for the internet; another stands for what must not be reached.

mod bodies;
mod guard;
mod recording;
mod redirects;
mod site;

use std::net::{IpAddr, Ipv4Addr};

use sigilo_http::{Client, ClientBuilder, Lists, Policy, RequestBuilder};
use sigilo_redact::Redactor;

const OPEN: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 2));
const SHUT: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 3));

fn lists() -> Lists {
    Policy::builder().allow_private([OPEN]).ports(["1024-65535"])
}

fn builder(lists: Lists) -> ClientBuilder {
    let builder = Client::builder().policy(lists.build().unwrap()).redactor(Redactor::default());
    builder.tls_certs_only([]).resolver(|name: &str| {
        Ok(match name {
            "inner.test" => vec![SHUT],
            "mixed.test" => vec![OPEN, SHUT],
            "gone.test" => vec![],
            _ => vec![OPEN],
        })
    })
}

fn client() -> Client {
    builder(lists()).build().unwrap()
}

async fn refusal(request: RequestBuilder) -> &'static str {
    let error = request.send().await.unwrap_err();
    error.refusal().unwrap_or_else(|| panic!("{error}")).code()
}

async fn text(request: RequestBuilder) -> String {
    request.send().await.unwrap().text().await.unwrap()
}
