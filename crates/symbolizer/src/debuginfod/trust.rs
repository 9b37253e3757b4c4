//! The authorities that may vouch for an `https` server.

use std::env;
use std::path::Path;
use std::sync::Arc;

use rustls::CertificateError;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

const SYSTEM_FOLDER: &str = "/etc/ssl/certs";

/// The settings of every `https` connection that perf-cli makes.
pub fn tls_config() -> TlsConfig {
    #[allow(deprecated, reason = "the successor, aws-lc, is a far larger C build")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let builder = TlsConfig::builder().unversioned_rustls_crypto_provider(cryptography);
    builder.root_certs(authorities()).build()
}

/// Whether a server was refused because no trusted authority signed its certificate.
pub fn is_unknown_issuer(error: &ureq::Error) -> bool {
    let cause = match error {
        ureq::Error::Rustls(cause) => Some(cause),
        ureq::Error::Io(error) => error.get_ref().and_then(|cause| cause.downcast_ref()),
        _ => None,
    };
    matches!(cause, Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)))
}

/// Those of the system, of `SSL_CERT_FILE` and of `SSL_CERT_DIR`.
fn authorities() -> RootCerts {
    let mut found = rustls_native_certs::load_native_certs();
    let [has_file, has_folder] = ["SSL_CERT_FILE", "SSL_CERT_DIR"]
        .map(|name| env::var_os(name).is_some_and(|value| !value.is_empty()));
    if has_file || has_folder {
        for error in &found.errors {
            log::warn!("{error}; check SSL_CERT_FILE and SSL_CERT_DIR");
        }
    }
    // As in OpenSSL, naming a file leaves the system's folder in use.
    if !has_folder && env::var_os("SSL_CERT_FILE").is_some() {
        let folder = Some(Path::new(SYSTEM_FOLDER));
        found.certs.extend(rustls_native_certs::load_certs_from_paths(None, folder).certs);
    }
    if found.certs.is_empty() && !has_file && !has_folder {
        // A small container has no store at all.
        return RootCerts::WebPki;
    }
    found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into()
}
