//! The `DEBUGINFOD_*` variables. The symbolizer's own tests cover downloads.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use harness::{Command, Need, Scratch, compile, needs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

const SERVED: &str = "served/buildid/abcdef01/debuginfo";

/// A recording of a stripped program, whose debug file is at [`SERVED`].
fn recorded() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy_in(compile("cc", "chain.c", "-O2 -g -pthread -Wl,--build-id=0xabcdef01"));
    let prepare = format!(
        "mkdir -p $(dirname {SERVED}); objcopy --only-keep-debug chain {SERVED}; strip chain"
    );
    scratch.shell(&prepare).succeeds();
    scratch.perf_cli("record --no-bpf-event -e cpu-clock:u ./chain").succeeds();
    scratch
}

fn names(scratch: &Scratch, urls: &str, cache: &str) -> Command {
    let script = scratch.perf_cli("script -F ip,sym");
    script.env("DEBUGINFOD_URLS", urls).env("DEBUGINFOD_CACHE_PATH", cache)
}

/// Serves [`SERVED`] on loopback, with a certificate from `authority.pem`, and gives the address.
fn serve_with_tls(scratch: &Scratch) -> String {
    let certify = "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        $new -subj /CN=authority -keyout authority.key -out authority.pem &&
        $new -subj /CN=stranger -keyout stranger.key -out stranger.pem &&
        $new -subj /CN=server -keyout server.key -out server.pem -CA authority.pem \
            -CAkey authority.key -addext subjectAltName=IP:127.0.0.1 \
            -addext basicConstraints=CA:FALSE";
    scratch.shell(certify).succeeds();
    let certificate = CertificateDer::from_pem_slice(&scratch.read("server.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_slice(&scratch.read("server.key")).unwrap();
    #[allow(deprecated, reason = "it is what perf-cli is built with")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(cryptography);
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![certificate], key).unwrap());

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let file = scratch.read(SERVED);
    let answer = move |socket| -> io::Result<()> {
        let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
        let mut stream = StreamOwned::new(connection, socket);
        let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
        let head = lines.take_while(|line| !line.is_empty()).collect::<String>();
        let (status, body) = if head.contains("abcdef01") { (200, &*file) } else { (404, &[][..]) };
        let fields = format!("Connection: close\r\nContent-Length: {}", body.len());
        write!(stream, "HTTP/1.1 {status} Status\r\n{fields}\r\n\r\n")?;
        stream.write_all(body)?;
        stream.flush()
    };
    // A client that distrusts the certificate hangs up.
    thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(answer(socket))));
    url
}

#[test]
fn a_companys_server_is_trusted_once_its_authority_is_named() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::OpenSsl);
    let scratch = recorded();
    let url = serve_with_tls(&scratch);
    let with = |variable, value: &str| {
        names(&scratch, &url, &format!("{value}.cache")).env(variable, value).succeeds()
    };
    for refused in
        [names(&scratch, &url, "cache").succeeds(), with("SSL_CERT_FILE", "stranger.pem")]
    {
        refused.assert_stderr_has("name its authority's certificate in SSL_CERT_FILE");
        assert!(!refused.stdout.contains(" leaf\n"));
    }
    with("SSL_CERT_FILE", "missing.pem").assert_stderr_has("check SSL_CERT_FILE");
    with("SSL_CERT_FILE", "authority.pem").assert_stdout_has(" leaf\n");
    scratch.shell("mkdir trusted; cp authority.pem trusted; openssl rehash trusted").succeeds();
    with("SSL_CERT_DIR", "trusted").assert_stdout_has(" leaf\n");
}

#[test]
fn the_systems_authorities_are_trusted() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler, Need::OpenSsl);
    let scratch = recorded();
    let url = serve_with_tls(&scratch);
    scratch.shell("mkdir certs; cp authority.pem certs/ca-certificates.crt").succeeds();
    for (cache, setting) in [("one", "-u SSL_CERT_FILE"), ("two", "SSL_CERT_FILE=stranger.pem")] {
        let script = format!(
            "mount --bind certs /etc/ssl/certs && env -u SSL_CERT_DIR {setting} \"$0\" script -F ip,sym"
        );
        let apart = scratch.command("unshare").words("--mount sh -c").arg(script);
        let apart = apart.arg(harness::perf_cli()).env("DEBUGINFOD_URLS", &url);
        apart.env("DEBUGINFOD_CACHE_PATH", cache).succeeds().assert_stdout_has(" leaf\n");
    }
}

#[test]
fn words_that_are_no_servers_are_not_asked() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded();
    let url = format!("file://{}", scratch.path("served").display());
    let fedora = names(&scratch, &format!("ima:enforcing {url} ima:ignore"), "strict").succeeds();
    fedora.assert_stdout_has(" leaf\n").assert_stderr_has("without checking its signature");
    assert!(!fedora.stderr.contains("ima:"), "{}", fedora.stderr);
    // gdb would take that file as checked.
    assert!(!scratch.path("strict/abcdef01/debuginfo").exists());
    names(&scratch, "ima:enforcing", "strict").succeeds().assert_stdout_has(" leaf\n");

    let odd =
        names(&scratch, &format!("new:word ima:enforcing ima:ignore {url}"), "lax").succeeds();
    odd.assert_stdout_has(" leaf\n");
    assert_eq!(odd.stderr.matches("new:word").count(), 1, "{}", odd.stderr);
    assert_eq!(scratch.read("lax/abcdef01/debuginfo"), scratch.read(SERVED));
}

#[test]
fn the_environment_names_the_servers_the_cache_and_the_time_out() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(compile("cc", "chain.c", "-O2 -g -pthread -Wl,--build-id=0xabcdef01"));
    let prepare = "mkdir -p .cache/debuginfod_client/abcdef01
                   objcopy --only-keep-debug chain .cache/debuginfod_client/abcdef01/debuginfo
                   strip chain";
    scratch.shell(prepare).succeeds();
    scratch.perf_cli("record --no-bpf-event -e cpu-clock:u ./chain").succeeds();

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let script = |seconds| {
        let script = scratch.perf_cli("script -F ip,sym");
        script.env("DEBUGINFOD_URLS", format!(" {url} ")).env("DEBUGINFOD_TIMEOUT", seconds)
    };
    script("1").succeeds().assert_stdout_has(" leaf\n");
    let uncached = script("1").env("DEBUGINFOD_CACHE_PATH", "empty").succeeds();
    assert!(!uncached.stdout.contains(" leaf\n"));
    assert_eq!(uncached.stderr.matches(&url).count(), 1, "{}", uncached.stderr);
    script("soon").fails().assert_stderr_has("set it to whole seconds");
}
