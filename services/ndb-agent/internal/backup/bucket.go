package backup

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
)

// A store is the folder of one backup. Names are relative to it.
type store interface {
	// String says where it is.
	fmt.Stringer
	// list returns the size of each object.
	list(ctx context.Context) (map[string]int64, error)
	get(ctx context.Context, name string, to io.Writer) error
	put(ctx context.Context, name string, from io.Reader, size int64) error
	remove(ctx context.Context, name string) error
}

// bucket is a store in S3.
type bucket struct {
	client *minio.Client
	name   string
	// folder ends with a slash, or it would also match backups with longer names.
	folder string
}

func openBucket(b node.Bucket, backup string) (*bucket, error) {
	keys := credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.IAM{}})
	if b.CredentialsFile != "" {
		var err error
		if keys, err = readCredentials(b.CredentialsFile); err != nil {
			return nil, err
		}
	}
	client, err := minio.New(b.Endpoint, &minio.Options{Creds: keys, Secure: !b.Insecure, Region: b.Region})
	if err != nil {
		return nil, agent.Refuse("the endpoint %q: %v", b.Endpoint, err)
	}
	return &bucket{client, b.Name, strings.TrimPrefix(path.Join(b.Prefix, backup), "/") + "/"}, nil
}

// readCredentials reads the default profile. The library's reader would also run a credential_process that the Secret names.
func readCredentials(file string) (*credentials.Credentials, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, agent.Refuse("cannot read the bucket's credentials: %v", err)
	}
	var section string
	values := map[string]string{}
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			section = line
		} else if key, value, ok := strings.Cut(line, "="); ok && section == "[default]" {
			values[strings.ToLower(strings.TrimSpace(key))] = strings.TrimSpace(value)
		}
	}
	id, secret := values["aws_access_key_id"], values["aws_secret_access_key"]
	if id == "" || secret == "" {
		return nil, agent.Refuse("the bucket's credentials need a section [default] with aws_access_key_id and aws_secret_access_key")
	}
	return credentials.NewStaticV4(id, secret, values["aws_session_token"]), nil
}

func (b *bucket) String() string { return "s3://" + b.name + "/" + b.folder }

func (b *bucket) list(ctx context.Context) (map[string]int64, error) {
	sizes := map[string]int64{}
	for object := range b.client.ListObjects(ctx, b.name, minio.ListObjectsOptions{Prefix: b.folder, Recursive: true}) {
		if object.Err != nil {
			return nil, b.explain("list", "", object.Err)
		}
		sizes[strings.TrimPrefix(object.Key, b.folder)] = object.Size
	}
	return sizes, ctx.Err() // A list that was cut short must not pass for a whole one.
}

func (b *bucket) get(ctx context.Context, name string, to io.Writer) error {
	object, err := b.client.GetObject(ctx, b.name, b.folder+name, minio.GetObjectOptions{})
	if err == nil {
		defer object.Close()
		_, err = io.Copy(to, object)
	}
	return b.explain("download", name, err)
}

func (b *bucket) put(ctx context.Context, name string, from io.Reader, size int64) error {
	_, err := b.client.PutObject(ctx, b.name, b.folder+name, from, size, minio.PutObjectOptions{})
	return b.explain("upload", name, err)
}

func (b *bucket) remove(ctx context.Context, name string) error {
	err := b.client.RemoveObject(ctx, b.name, b.folder+name, minio.RemoveObjectOptions{})
	return b.explain("delete", name, err)
}

func (b *bucket) explain(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s%s: %w", action, b, name, err)
}
