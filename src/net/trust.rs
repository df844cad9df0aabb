//! Which certificate authorities are trusted: the bundled ones, the system's, and those in
//! `SSL_CERT_FILE` and `SSL_CERT_DIR`. They are read once, at the first TLS handshake.

use std::{
    env, io,
    path::Path,
    sync::{Arc, LazyLock},
};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, OtherError, RootCertStore,
    SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but the provider that has is a long C build"
)]
static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(ring::default_provider()));
static AUTHORITIES: LazyLock<Authorities> = LazyLock::new(Authorities::load);

/// The TLS settings of every client. Making them reads no file.
pub fn tls_config() -> ClientConfig {
    let mut config = ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(LazyVerifier))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    config
}

/// The same, but it takes any certificate. It keeps out who only listens, and nobody else.
pub fn unverified_tls_config() -> ClientConfig {
    let mut config = tls_config();
    config
        .dangerous()
        .set_certificate_verifier(Arc::new(AnyCertificate));
    config
}

#[derive(Debug)]
struct AnyCertificate;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        LazyVerifier.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        LazyVerifier.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        LazyVerifier.supported_verify_schemes()
    }
}

struct Authorities {
    verifier: Arc<WebPkiServerVerifier>,
    /// Why `SSL_CERT_FILE` is of no use, if it is set and is not.
    file_problem: Option<String>,
}

impl Authorities {
    /// A source that cannot be read is left out, so that the others still count.
    fn load() -> Self {
        let mut roots = RootCertStore::empty();
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
        let mut file_problem = None;
        if let Some(file) = env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty())
            && let Err(why) = add_file(&mut roots, file.as_ref())
        {
            let problem = format!("SSL_CERT_FILE ({}) {why}", file.display());
            tracing::warn!("{problem}; the bundled and the system's authorities are still trusted");
            file_problem = Some(problem);
        }
        roots.add_parsable_certificates(system_certificates());

        // The sources overlap almost entirely.
        let mut distinct = RootCertStore::empty();
        for root in roots.roots {
            if !distinct.roots.contains(&root) {
                distinct.roots.push(root);
            }
        }
        let verifier =
            WebPkiServerVerifier::builder_with_provider(distinct.into(), PROVIDER.clone())
                .build()
                .expect("the bundled roots are not empty");
        Self {
            verifier,
            file_problem,
        }
    }

    fn unknown_issuer(&self) -> Error {
        let advice = match &self.file_problem {
            Some(problem) => problem,
            None => "to trust it, name the authority's PEM file in SSL_CERT_FILE",
        };
        let message = format!("the server's certificate is from an unknown authority; {advice}");
        Error::Other(OtherError(Arc::new(io::Error::other(message))))
    }
}

/// Adds the file's good certificates. The error says why there was none.
fn add_file(roots: &mut RootCertStore, file: &Path) -> Result<(), String> {
    let bytes = std::fs::read(file).map_err(|error| format!("cannot be read: {error}"))?;
    let pem = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let certificates = CertificateDer::pem_slice_iter(pem).flatten();
    let (added, _unreadable) = roots.add_parsable_certificates(certificates);
    if added == 0 {
        return Err("holds no certificate in PEM form".into());
    }
    Ok(())
}

fn system_certificates() -> Vec<CertificateDer<'static>> {
    let found = rustls_native_certs::load_native_certs();
    for error in &found.errors {
        tracing::debug!("a source of certificates is left out: {error}");
    }
    let mut certificates = found.certs;
    // With either variable set, the library reads that in place of the system's store.
    if env::var_os("SSL_CERT_FILE").is_some() || env::var_os("SSL_CERT_DIR").is_some() {
        for folder in openssl_probe::candidate_cert_dirs() {
            certificates
                .extend(rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs);
        }
    }
    certificates
}

/// rustls's own checks, with authorities that are loaded when they are first needed.
#[derive(Debug)]
struct LazyVerifier;

impl ServerCertVerifier for LazyVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verifier = &AUTHORITIES.verifier;
        match verifier.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                Err(AUTHORITIES.unknown_issuer())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        AUTHORITIES
            .verifier
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        AUTHORITIES
            .verifier
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}
