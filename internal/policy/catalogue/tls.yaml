tls_cert_request: {noun: certificate request}
tls_locally_signed_cert: {noun: certificate, change: secret-change}
tls_private_key: {noun: private key, change: secret-change}
tls_self_signed_cert: {noun: certificate, change: secret-change}
