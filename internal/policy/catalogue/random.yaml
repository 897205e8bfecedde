random_bytes: {noun: random secret, change: secret-change}
random_id: {}
random_integer: {}
random_password: {noun: password, change: secret-change}
random_pet: {}
random_shuffle: {}
random_string: {}
random_uuid: {}
random_uuid4: {}
random_uuid7: {}
