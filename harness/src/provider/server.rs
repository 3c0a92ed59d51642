//! The HTTP side of the mock provider.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, Read};
use std::rc::Rc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, LocalBoxStream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::CONTENT_ENCODING;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use ruzstd::decoding::StreamingDecoder;
use serde_json::{Map, Value, json};
use tokio::sync::Notify;
use tokio::task::spawn_local;

use super::api::Api;
use super::reply::{PausePoint, Reply, StreamEnding, reply_with_http_error};
use super::request::Request;
use super::stream::RequestInfo;
use crate::json::{JsonPathExt, parse_json};
use crate::loopback::bind_loopback;

type ResponseBody = LocalBoxStream<'static, io::Result<Frame<Bytes>>>;
type ReplyRule = (Box<dyn Fn(&Request) -> bool>, Reply);

#[derive(Default)]
pub(crate) struct ReplyScript {
    /// Tried first, any number of times.
    pub rules: Vec<ReplyRule>,
    pub replies: VecDeque<Reply>,
}

pub(crate) struct MockProvider {
    pub api: Api,
    pub origin: String,
    pub port: u16,
    pub requests: RefCell<Vec<Request>>,
    pub unscripted_count: Cell<usize>,
    script: RefCell<ReplyScript>,
    activity: Rc<Notify>,
}

impl MockProvider {
    pub fn start(api: Api, script: ReplyScript, activity: Rc<Notify>) -> io::Result<Rc<Self>> {
        let (listener, port) = bind_loopback()?;
        let origin = format!("http://127.0.0.1:{port}");
        let provider = Rc::new(Self {
            api,
            origin,
            port,
            requests: RefCell::default(),
            unscripted_count: 0.into(),
            script: script.into(),
            activity,
        });
        let served = provider.clone();
        spawn_local(async move {
            while let Ok((socket, _)) = listener.accept().await {
                // Otherwise each small frame waits for the acknowledgement of the one before.
                let _ = socket.set_nodelay(true);
                let provider = served.clone();
                let service = service_fn(move |request| provider.clone().handle_request(request));
                spawn_local(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
            }
        });
        Ok(provider)
    }

    async fn handle_request(
        self: Rc<Self>,
        request: hyper::Request<Incoming>,
    ) -> anyhow::Result<hyper::Response<StreamBody<ResponseBody>>> {
        let request = read_request(request).await?;
        let (reply, model) = (self.take_next_reply(&request), request.read_str("body.model").to_owned());
        self.requests.borrow_mut().push(request);
        let request = RequestInfo { number: self.requests.borrow().len(), model: &model };
        self.activity.notify_waiters();

        let mut response = hyper::Response::builder();
        for (name, value) in &reply.headers {
            response = response.header(name, value);
        }
        if let Some((PausePoint::BeforeHeaders, gate)) = &reply.pause {
            gate.wait_until_open(&self.activity).await;
        }
        let (status, content_type, body) = match &reply.error {
            Some((status, error)) => (*status, "application/json", split_into_chunks(error.to_string().into(), None)),
            None => (200, "text/event-stream", self.build_stream_body(&reply, &request)),
        };
        Ok(response.status(status).header("content-type", content_type).body(StreamBody::new(body))?)
    }

    fn take_next_reply(&self, request: &Request) -> Reply {
        let ReplyScript { rules, replies } = &mut *self.script.borrow_mut();
        let by_rule = rules.iter().find(|(applies, _)| applies(request)).map(|(_, reply)| reply.clone());
        by_rule.or_else(|| replies.pop_front()).unwrap_or_else(|| {
            self.unscripted_count.set(self.unscripted_count.get() + 1);
            // Pi never retries a 400.
            reply_with_http_error(400, "invalid_request_error", "the script has no reply left")
        })
    }

    fn build_stream_body(&self, reply: &Reply, request: &RequestInfo) -> ResponseBody {
        let encoded = self.api.encode_reply(reply, request);
        let edit =
            |part: &str| reply.replacements.iter().fold(part.to_owned(), |part, (from, to)| part.replace(from, to));
        let (content, closing) = encoded.body.split_at(encoded.content_end);
        let mut body = edit(content);
        let mut pause_at = body.len();
        if matches!(reply.ending, StreamEnding::Complete | StreamEnding::OutOfTokens) {
            body += &edit(closing);
        }
        if let Some((PausePoint::Inside(needle), _)) = &reply.pause {
            pause_at = body.find(needle).expect("the text to split inside is in the stream") + 1;
        }
        let mut after = Bytes::from(body);
        let before = after.split_to(pause_at);
        let gate = reply.pause.clone().filter(|(point, _)| !matches!(point, PausePoint::BeforeHeaders));
        let pause =
            stream::iter(gate.map(|(_, gate)| (gate, self.activity.clone()))).filter_map(async |(gate, activity)| {
                gate.wait_until_open(&activity).await;
                None
            });
        let loss = (reply.ending == StreamEnding::ConnectionLost).then(|| Err(io::ErrorKind::ConnectionAborted.into()));
        let size = reply.chunk_size;
        split_into_chunks(before, size)
            .chain(pause)
            .chain(split_into_chunks(after, size))
            .chain(stream::iter(loss))
            .boxed_local()
    }
}

fn split_into_chunks(bytes: Bytes, size: Option<usize>) -> ResponseBody {
    let fragments: Vec<Bytes> =
        bytes.chunks(size.unwrap_or(usize::MAX)).map(|fragment| bytes.slice_ref(fragment)).collect();
    stream::iter(fragments).map(|fragment| Ok(Frame::data(fragment))).boxed_local()
}

async fn read_request(request: hyper::Request<Incoming>) -> anyhow::Result<Request> {
    let (head, body) = request.into_parts();
    let mut body = body.collect().await?.to_bytes();
    if head.headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding == "zstd") {
        let mut plain = Vec::new();
        StreamingDecoder::new(&body[..])?.read_to_end(&mut plain)?;
        body = plain.into();
    }
    let headers = head.headers.keys().map(|name| {
        let values = head.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        (name.to_string(), Value::from(values.collect::<Vec<_>>().join(", ")))
    });
    let mut request = json!({"type": "request", "method": head.method.as_str(), "path": head.uri.to_string()});
    request["headers"] = headers.collect::<Map<_, _>>().into();
    request["body"] = parse_json(&body).unwrap_or_else(|| String::from_utf8_lossy(&body).into());
    Ok(Request(request))
}
