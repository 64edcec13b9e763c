package notebook

import (
	"os"

	"assay/internal/engine"
	"assay/internal/engine/ledger"
	"assay/internal/fault"
	"assay/internal/spec"
	"assay/internal/store"
)

func (s *Session) publish(r *request) (*reply, error) {
	var model *ledger.Model
	err := s.with(r, func(v *view) (err error) {
		v.volatile = true
		if _, _, err := v.evaluate(r); err != nil {
			return err
		}
		model, err = engine.Publish(s.ctx, s.Space, v.ref.Node, optionsOf[struct{ Name string }](r).Name, r.Author)
		return err
	})
	return result(model, err)
}

func (s *Session) models(*request) (*reply, error) { return result(ledger.Models(s.Space)) }

func (s *Session) export(r *request) (*reply, error) {
	model, err := ledger.FindModel(s.Space, r.Name)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(optionsOf[struct{ Path string }](r).Path)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot export the model: %w", err)
	}
	defer file.Close()
	if err := model.Export(file); err != nil {
		return nil, err
	}
	return result(nil, file.Close())
}

func (s *Session) importModel(r *request) (*reply, error) {
	return result(ledger.Import(s.ctx, s.Space, optionsOf[struct{ Path string }](r).Path))
}

func (s *Session) usage(*request) (*reply, error) {
	usage, err := s.Space.Usage()
	return result(store.ByBlock(usage), err)
}

// ParseCollection reads the bounds of a collection, such as "7d" and "10GiB". Either may be "".
func ParseCollection(olderThan, maxSize string, dryRun bool) (store.Collection, error) {
	collection := store.Collection{DryRun: dryRun}
	if olderThan != "" {
		age, err := spec.ParseDuration(olderThan)
		if collection.OlderThan = &age; err != nil {
			return collection, err
		}
	}
	if maxSize != "" {
		size, err := int64(0), error(nil)
		if maxSize != "0" {
			size, err = spec.ParseSize(maxSize)
		}
		if collection.MaxBytes = &size; err != nil {
			return collection, err
		}
	}
	return collection, nil
}

func (s *Session) collect(r *request) (*reply, error) {
	options := optionsOf[struct {
		Age, Size string
		Dry       bool
	}](r)
	collection, err := ParseCollection(options.Age, options.Size, options.Dry)
	if err != nil {
		return nil, err
	}
	clear(s.views)
	removed, err := s.Space.Collect(s.ctx, collection)
	return result(store.ByBlock(removed), err)
}

func (s *Session) check(*request) (*reply, error) {
	clear(s.views)
	_, damage, err := s.Space.Check(s.ctx)
	return result(append([]store.Damage{}, damage...), err)
}
