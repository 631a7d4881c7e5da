//! Whom a client trusts, and the certificate that it shows. The files are read for each session,
//! so a renewed certificate needs no reload.

use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms, ring};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::config::ClientTls;

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot read a {what} from {}: {cause}; name a PEM file that holds one", path.display())]
    Unreadable {
        what: &'static str,
        path: PathBuf,
        cause: String,
    },
    #[error("the client certificate and key cannot be used: {cause}; name a matching pair")]
    Unusable {
        #[from]
        cause: rustls::Error,
    },
}

/// The cryptography of every TLS connection.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is small and builds anywhere"
)]
pub fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// The refusal of a server's certificate, if that is what lies under an error.
pub fn distrust_in<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    if let Some(distrust @ rustls::Error::InvalidCertificate(_)) = error.downcast_ref() {
        return Some(distrust);
    }
    // An I/O error does not give what it wraps as its source.
    match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => distrust_in(wrapped),
        None => distrust_in(error.source()?),
    }
}

fn unreadable(what: &'static str, path: &Path, cause: &pem::Error) -> TlsError {
    let cause = match cause {
        pem::Error::Io(cause) => cause.to_string(),
        // The others may quote the file.
        _ => "there is none in it".to_owned(),
    };
    let path = path.to_owned();
    TlsError::Unreadable { what, path, cause }
}

/// The certificates in a PEM file, of which there is at least one.
pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let found =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match found {
        Ok(found) if !found.is_empty() => Ok(found),
        Ok(_) => Err(pem::Error::NoItemsFound),
        Err(cause) => Err(cause),
    }
    .map_err(|cause| unreadable("certificate", path, &cause))
}

pub fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, TlsError> {
    PrivateKeyDer::from_pem_file(path).map_err(|cause| unreadable("private key", path, &cause))
}

pub fn config(tls: &ClientTls) -> Result<ClientConfig, TlsError> {
    let provider = Arc::new(provider());
    let listed = tls.ca.as_deref().map(certificates).transpose()?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        (listed.clone()).unwrap_or_else(|| rustls_native_certs::load_native_certs().certs),
    );
    let authorities = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
    let trust = Trust {
        listed: listed.unwrap_or_default(),
        authorities: authorities.build().ok(),
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(trust));
    Ok(match tls.cert.as_ref().zip(tls.key.as_ref()) {
        Some((cert, key)) => {
            builder.with_client_auth_cert(certificates(cert)?, private_key(key)?)?
        }
        None => builder.with_no_client_auth(),
    })
}

/// Accepts any server, for a camera whose `tls.verify` is false.
pub fn unverified_config() -> Result<ClientConfig, TlsError> {
    Ok(ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(TrustAnyone))
        .with_no_client_auth())
}

/// It checks no signature either, since old cameras have keys that are too short to be checked.
#[derive(Debug)]
struct TrustAnyone;

impl ServerCertVerifier for TrustAnyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        (provider().signature_verification_algorithms).supported_schemes()
    }
}

/// The usual checks, except that a certificate which is itself listed is trusted whatever names it
/// bears. Self-signed ones, such as Frigate's, seldom name their host.
#[derive(Debug)]
struct Trust {
    listed: Vec<CertificateDer<'static>>,
    /// `None` on a host that has no root certificates.
    authorities: Option<Arc<WebPkiServerVerifier>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.listed.iter().any(|listed| listed == shown) {
            return Ok(ServerCertVerified::assertion());
        }
        let authorities = (self.authorities.as_ref()).ok_or(CertificateError::UnknownIssuer)?;
        authorities.verify_server_cert(shown, chain, name, ocsp, now)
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
