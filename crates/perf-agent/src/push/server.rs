//! One request to a server, and what its answer means.
//!
//! The rules are those of OTLP/HTTP. Pyroscope states none for retries, so HTTP's own apply there.

use std::io::Read;
use std::time::Duration;

use prost::Message;
use ureq::http::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use ureq::http::{HeaderName, HeaderValue, Response, Uri};
use ureq::{Agent, Body};

use super::Request;
use crate::error::with_causes;
use crate::{Error, Push, PushFormat, Token};

const TIME_FOR_A_REQUEST: Duration = Duration::from_secs(30);
/// A server's `Retry-After` is heeded up to this.
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(3600);
const LONGEST_RESPONSE: u64 = 64 << 10;
const LONGEST_MESSAGE: usize = 300;
const LONGEST_TOKEN: u64 = 64 << 10;
/// To hide a shorter value would only garble a message.
const SHORTEST_SECRET: usize = 4;

pub(crate) struct Server {
    /// Its address without the query, which may hold a secret.
    pub(super) name: String,
    url: String,
    format: PushFormat,
    token: Option<Token>,
    headers: Vec<(HeaderName, HeaderValue)>,
    /// The values of the query and of the headers, which an error page may repeat.
    secrets: Vec<String>,
    client: Agent,
}

pub(super) enum Outcome {
    Accepted,
    PartlyAccepted {
        rejected: u64,
        message: String,
    },
    /// It must not be sent again.
    Refused {
        reason: String,
    },
    TryLater {
        reason: String,
        pause: Option<Duration>,
    },
}

/// `google.rpc.Status`, in which OTLP explains a refusal.
#[derive(Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

impl Server {
    /// Sends nothing yet.
    pub(crate) fn new(push: &Push) -> Result<Self, Error> {
        let (name, query) = address(push)?;
        push.token.iter().try_for_each(|token| authorization(token).map(drop))?;
        let mut config = Agent::config_builder()
            .user_agent(concat!("perf-cli/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(TIME_FOR_A_REQUEST))
            .http_status_as_error(false)
            // Another host must not be given the token.
            .max_redirects(0);
        if name.starts_with("https:") {
            config = config.tls_config(symbolizer::tls_config());
        }
        // A proxy's loopback is not ours.
        if name
            .parse()
            .is_ok_and(|uri: Uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
        {
            config = config.proxy(None);
        }
        let values = query.split(['?', '&']).filter_map(|pair| pair.splitn(2, '=').last());
        let values = values.chain(push.headers.iter().map(|(_, value)| value.as_str()));
        Ok(Self {
            secrets: values.filter(|it| it.len() >= SHORTEST_SECRET).map(str::to_owned).collect(),
            url: name.clone() + &query,
            name,
            format: push.format,
            token: push.token.clone(),
            headers: push.headers.iter().map(header).collect::<Result<_, _>>()?,
            client: config.build().new_agent(),
        })
    }

    pub(super) fn send(&self, request: &Request) -> Outcome {
        let try_later = |reason| Outcome::TryLater { reason, pause: None };
        let authorization = match self.token.as_ref().map(authorization).transpose() {
            Ok(authorization) => authorization,
            Err(error) => return try_later(with_causes(&error)),
        };
        let (parameters, body) = request.parts();
        let mut post = self.client.post(&self.url).query_pairs(parameters);
        post = match self.format {
            PushFormat::Otlp => {
                post.header(CONTENT_TYPE, "application/x-protobuf").header(CONTENT_ENCODING, "gzip")
            }
            // pprof's own form is compressed.
            PushFormat::Pyroscope => post.header(CONTENT_TYPE, "application/octet-stream"),
        };
        for (name, value) in
            self.headers.iter().cloned().chain(authorization.clone().map(|it| (AUTHORIZATION, it)))
        {
            post = post.header(name, value);
        }
        match post.send(body) {
            Ok(response) => self.judge(response, authorization.as_ref()),
            Err(error) if symbolizer::is_unknown_issuer(&error) => try_later(format!(
                "{error}; to trust it, name its authority's certificate in SSL_CERT_FILE"
            )),
            Err(error) => try_later(error.to_string()),
        }
    }

    fn judge(&self, mut response: Response<Body>, authorization: Option<&HeaderValue>) -> Outcome {
        let (status, mut body) = (response.status(), Vec::new());
        // The status has settled the outcome, even if the rest does not arrive.
        response.body_mut().as_reader().take(LONGEST_RESPONSE).read_to_end(&mut body).ok();
        let is_otlp = self.format == PushFormat::Otlp;
        if status.is_success() {
            return match perf_export::rejection_in_otlp_response(&body).filter(|_| is_otlp) {
                Some((rejected, message)) => Outcome::PartlyAccepted {
                    rejected,
                    message: self.for_log(&message, authorization),
                },
                None => Outcome::Accepted,
            };
        }
        let explained =
            Status::decode(body.as_slice()).ok().filter(|_| is_otlp).map(|it| it.message);
        let message = explained.unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned());
        let reason = format!("status {status} {}", self.for_log(&message, authorization))
            .trim_end()
            .to_owned();
        let is_passing = match status.as_u16() {
            429 | 502 | 503 | 504 => true,
            408 | 500.. => !is_otlp,
            _ => false,
        };
        if !is_passing {
            return Outcome::Refused { reason };
        }
        let asked = response.headers().get(RETRY_AFTER).and_then(|it| pause_of(it.to_str().ok()?));
        Outcome::TryLater { reason, pause: asked.map(|pause| pause.min(LONGEST_ASKED_PAUSE)) }
    }

    /// A server's words as one short line, without the secrets that it has repeated.
    fn for_log(&self, message: &str, authorization: Option<&HeaderValue>) -> String {
        let token = authorization.and_then(|value| value.to_str().ok()?.rsplit(' ').next());
        let mut message =
            token.map_or_else(|| message.to_owned(), |token| message.replace(token, "[token]"));
        for secret in &self.secrets {
            message = message.replace(secret, "[hidden]");
        }
        Vec::from_iter(message.split_whitespace()).join(" ").chars().take(LONGEST_MESSAGE).collect()
    }
}

/// The URL up to its path, and its query with the `?`.
fn address(push: &Push) -> Result<(String, String), Error> {
    let invalid = |problem: &str| Error::InvalidOption(format!("the server's URL {problem}"));
    let malformed = || invalid("should be like http://HOST:PORT or https://HOST/PATH");
    let uri: Uri = push.url.trim().parse().map_err(|_| malformed())?;
    let scheme = uri
        .scheme_str()
        .map(str::to_ascii_lowercase)
        .filter(|it| ["http", "https"].contains(&&**it));
    let (scheme, authority) = scheme.zip(uri.authority()).ok_or_else(malformed)?;
    if authority.as_str().contains('@') {
        return Err(invalid("has a password, which every user could see; give that as a token"));
    }
    let has_bad_port = authority.port_u16().is_none() && authority.as_str() != authority.host();
    if has_bad_port || authority.host().is_empty() {
        return Err(malformed());
    }
    let path = match (uri.path(), push.format) {
        ("" | "/", PushFormat::Otlp) => "/v1development/profiles",
        ("" | "/", PushFormat::Pyroscope) => "/ingest",
        (path, _) => path,
    };
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Ok((format!("{scheme}://{authority}{path}"), query))
}

fn header((name, value): &(String, String)) -> Result<(HeaderName, HeaderValue), Error> {
    let invalid = |problem| Error::InvalidOption(format!("the header {name:?} {problem}"));
    match (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        (Ok(AUTHORIZATION), _) => Err(invalid("holds a secret; give that as a token")),
        (Ok(name), Ok(value)) => Ok((name, value)),
        _ => Err(invalid("has a character that HTTP does not allow")),
    }
}

fn authorization(token: &Token) -> Result<HeaderValue, Error> {
    let mut text = String::new();
    match token {
        Token::Text(given) => text.clone_from(given),
        Token::File(path) => {
            let read = std::fs::File::open(path)
                .and_then(|it| it.take(LONGEST_TOKEN).read_to_string(&mut text));
            read.map_err(|source| Error::File { path: path.clone(), source })?;
        }
    }
    let token = text.trim_start_matches('\u{feff}').trim();
    let scheme = if token.contains(' ') { "" } else { "Bearer " };
    let value = HeaderValue::try_from([scheme, token].concat())
        .ok()
        .filter(|_| !token.is_empty() && token.is_ascii());
    let mut value =
        value.ok_or_else(|| Error::InvalidOption("a token is one line of ASCII".into()))?;
    value.set_sensitive(true);
    Ok(value)
}

/// `Retry-After` is in seconds, or a date.
fn pause_of(text: &str) -> Option<Duration> {
    text.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        time.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_without_a_path_gets_the_usual_one() {
        let name = |url, format| address(&Push::new(url, format)).map(|(name, _)| name).ok();
        let otlp = name(" HTTP://a:4318/ ", PushFormat::Otlp);
        assert_eq!(otlp.unwrap(), "http://a:4318/v1development/profiles");
        assert_eq!(name("https://a", PushFormat::Pyroscope).unwrap(), "https://a/ingest");
        assert_eq!(name("http://[::1]:1/b?key=c", PushFormat::Otlp).unwrap(), "http://[::1]:1/b");
        for url in ["", "a:4318", "ftp://a", "http://", "http://a:99999", "http://me:secret@a"] {
            assert_eq!(name(url, PushFormat::Otlp), None, "{url}");
        }
    }

    #[test]
    fn what_a_server_repeats_of_the_query_and_the_headers_is_not_logged() {
        let mut push = Push::new("http://a/b?key=open=sesame&v=1", PushFormat::Otlp);
        push.headers.push(("X-Key".into(), "hunter2".into()));
        let logged =
            Server::new(&push).unwrap().for_log("no /b?key=open=sesame&v=1\n hunter2", None);
        assert_eq!(logged, "no /b?key=[hidden]&v=1 [hidden]");
    }

    #[test]
    fn a_pause_is_seconds_or_a_date() {
        assert_eq!(pause_of("7"), Some(Duration::from_secs(7)));
        assert!(pause_of("Tue, 31 Dec 2999 23:59:59 GMT").unwrap() > LONGEST_ASKED_PAUSE);
        assert_eq!(pause_of("Wed, 21 Oct 2015 07:28:00 GMT"), None);
        assert_eq!(pause_of("-1"), None);
    }
}
