package audit

import (
	"os"
	"path/filepath"
	"testing"
)

func TestArchivesLinkUpAndLeaveTheChainVerifiable(t *testing.T) {
	log, ctx, dir := fiveDays(t), t.Context(), t.TempDir()
	keys, first, second := log.PublicKeys(), filepath.Join(dir, "first"), filepath.Join(dir, "second")
	checkpoint, err := log.Checkpoint(ctx)
	must(t, err)
	_, err = log.Archive(ctx, first, day(3), Entry{Time: day(6)})
	must(t, err)
	if extent, err := log.VerifyAgainst(ctx, &checkpoint, keys); err != nil || extent.String() != "4 entries, from 3 to 6 (the first 2 were archived)" {
		t.Errorf("got %s, %v", extent, err)
	}
	_, err = log.Archive(ctx, second, day(99), Entry{Time: day(7)})
	must(t, err)
	if page, err := log.Query(ctx, Filter{}, 0, 20); err != nil || len(page.Entries) != 1 || page.Entries[0].Event != "archived" || log.store.Redis.XLen(ctx, chainKey).Val() != 1 {
		t.Errorf("Redis holds %+v, %v", page, err)
	}
	if next, err := log.Checkpoint(ctx); err != nil || next.Seq != 7 {
		t.Errorf("got %v, %v", next, err)
	}
	_, err = log.VerifyAgainst(ctx, &checkpoint, keys)
	wantError(t, err, "which is archived")

	rest := saved(t, exported(t, log, Export{}))[0]
	_, err = VerifyFiles([]string{first, second, rest}, keys, &checkpoint)
	must(t, err)
	for _, paths := range [][]string{{first, rest}, {second, first}} {
		_, err = VerifyFiles(paths, keys, nil)
		wantError(t, err, "does not follow on")
	}
}

func TestAnArchiveThatFailsTrimsNothing(t *testing.T) {
	log, ctx, dir := fiveDays(t), t.Context(), t.TempDir()
	taken, path := saved(t, "precious")[0], filepath.Join(dir, "archive")
	for _, path := range []string{taken, filepath.Join(dir, "missing", "archive")} {
		_, err := log.Archive(ctx, path, day(4), Entry{})
		wantError(t, err, "nothing was archived")
	}
	if manifest, err := log.Archive(ctx, path, day(1), Entry{}); err != nil || manifest.Entries != 0 {
		t.Errorf("with nothing old enough: %v, %v", manifest, err)
	}
	log.store.Redis.XDel(ctx, chainKey, "2-0")
	_, err := log.Archive(ctx, path, day(4), Entry{})
	wantError(t, err, "nothing was archived: audit entry 2 is missing")

	kept, _ := os.ReadFile(taken)
	if files, _ := os.ReadDir(dir); len(files) > 0 || string(kept) != "precious" || log.store.Redis.XLen(ctx, chainKey).Val() != 4 {
		t.Errorf("files %v, kept %q, %d entries", files, kept, log.store.Redis.XLen(ctx, chainKey).Val())
	}
}

func TestATrimCannotPassForAnArchive(t *testing.T) {
	log, ctx := fiveDays(t), t.Context()
	formerHead := log.store.Redis.Get(ctx, headKey).Val()
	addDays(t, log, 6, 6).store.Redis.XTrimMinID(ctx, chainKey, "6-0")
	for _, base := range []string{"", formerHead, "base" + formerHead[len("head"):]} {
		log.store.Redis.Set(ctx, baseKey, base, 0)
		_, err := log.Verify(ctx)
		wantError(t, err, "audit entry 1 ")
	}
}
