use std::fs;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;

#[derive(Debug)]
struct SendSpans(mpsc::Sender<SpanData>);

impl SpanExporter for SendSpans {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        batch.into_iter().for_each(|span| self.0.send(span).unwrap());
        Ok(())
    }
}

#[tokio::test]
async fn a_cpf_is_neither_exported_nor_logged() {
    let (sender, exported) = mpsc::channel();
    let log = tempfile::NamedTempFile::new().unwrap();
    let provider = set_up_telemetry(SendSpans(sender), Arc::new(log.reopen().unwrap()));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app()).into_future());

    for cpf in ["529.982.247-25", "52998224725"] {
        let mut stream = TcpStream::connect(address).await.unwrap();
        let request = format!(
            "GET /people/{cpf}?q={cpf} HTTP/1.1\r\n\
             Host: localhost\r\nX-Subject: {cpf}\r\nConnection: close\r\n\r\n"
        );
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        assert!(response.starts_with("HTTP/1.1 404"), "{response}");

        provider.force_flush().unwrap();
        let span = exported.recv_timeout(Duration::from_secs(60)).unwrap();
        let attribute = |key: &str| {
            span.attributes.iter().find(|found| found.key.as_str() == key).unwrap().value.as_str()
        };
        assert_eq!(attribute("uri"), "/people/[CPF]?q=[CPF]");
        assert_eq!(attribute("lookup.input"), "[CPF]");
        assert_eq!(attribute("method"), "GET");
        assert!(span.events.iter().any(|event| event.name == "cache miss"));
        assert!(!format!("{span:?}").contains(cpf), "{span:?}");

        let log = fs::read_to_string(log.path()).unwrap();
        assert!(log.contains("nobody matches [CPF]") && !log.contains(cpf), "{log}");
    }
}
