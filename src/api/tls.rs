//! TLS: the daemon's certificate, and a client that trusts that certificate alone.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms, ring};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, ServerConfig, SignatureScheme};
use tokio_rustls::TlsAcceptor;

use crate::config::{Config, Problem, Tls};

/// The cryptography of every TLS connection.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is small and builds anywhere"
)]
pub fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// Checks that the configured certificate and key, if any, can be read and belong together.
pub fn check_tls(config: &Config) -> Result<(), Problem> {
    config
        .access
        .tls
        .iter()
        .try_for_each(|tls| acceptor(tls).map(drop))
}

pub(super) fn acceptor(tls: &Tls) -> Result<TlsAcceptor, Problem> {
    let unreadable = |key: &str, what: &str, path: &Path, cause: &dyn std::fmt::Display| {
        let message = format!("cannot read a PEM {what} from {}: {cause}", path.display());
        Problem::new(key, message)
    };
    let chain = certificates(&tls.cert)
        .map_err(|cause| unreadable("access.tls.cert", "certificate", &tls.cert, &cause))?;
    // The parser's own errors may quote the key.
    let key = PrivateKeyDer::from_pem_file(&tls.key).map_err(|cause| {
        let cause = match cause {
            pem::Error::Io(cause) => cause.to_string(),
            _ => "it holds none that is unencrypted".to_owned(),
        };
        unreadable("access.tls.key", "private key", &tls.key, &cause)
    })?;
    let server = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|cause| {
            let message = format!("cert and key are not a usable pair: {cause}");
            Problem::new("access.tls", message)
        })?;
    Ok(Arc::new(server).into())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, pem::Error> {
    let chain: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
    match chain.is_empty() {
        true => Err(pem::Error::NoItemsFound),
        false => Ok(chain),
    }
}

/// A client that accepts only the server holding the key of the first certificate in this file,
/// whatever its names and issuer.
pub fn pinned_client(path: &Path) -> Result<ClientConfig, pem::Error> {
    let provider = provider();
    let pin = Pin {
        certificate: certificates(path)?.swap_remove(0),
        algorithms: provider.signature_verification_algorithms,
    };
    Ok(ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(pin))
        .with_no_client_auth())
}

#[derive(Debug)]
struct Pin {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match *shown == self.certificate {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(rustls::Error::General(
                "the daemon's certificate is not the one in the file; if that was renewed, \
                 reload the daemon"
                    .into(),
            )),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
