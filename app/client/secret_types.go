package client

import "time"

// SecretRequest is the body of PUT /v1/secrets/{name}. For a secret that exists,
// what is left out stays as it is.
type SecretRequest struct {
	Value string   `json:"value,omitempty"`
	Hosts []string `json:"hosts,omitempty" doc:"Where the value may go, such as api.github.com. It allows no host by itself."`
	Env   string   `json:"env,omitempty" doc:"The variable that holds the placeholder; the name in capitals if left out."`
}

// Secret is all that can be read of a secret.
type Secret struct {
	Name      string    `json:"name"`
	Hosts     []string  `json:"hosts"`
	Env       string    `json:"env"`
	Store     string    `json:"store" doc:"Where the value is: keychain or file."`
	UpdatedAt time.Time `json:"updated_at"`
}

// SecretList is the answer to GET /v1/secrets.
type SecretList struct {
	Secrets []Secret `json:"secrets"`
}

// Where the values of secrets are kept.
const (
	StoreKeychain = "keychain"
	StoreFile     = "file"
)

// SecretStore is what the doctor found out about keeping secrets.
type SecretStore struct {
	Store  string `json:"store" doc:"Where a new value goes: keychain or file."`
	Detail string `json:"detail"`
	Hint   string `json:"hint"`
}
