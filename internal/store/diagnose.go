package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"example.com/belay/internal/answer"
)

const oldestRedis = 7

// Diagnose checks, reading only, that Redis can be trusted with the only copy.
func (s *Store) Diagnose(ctx context.Context) (found answer.Findings) {
	if err := s.Ping(ctx); err != nil {
		found.Fail("It does not answer: "+err.Error(), "Start it, or mend redis.url and redis.password.")
		return found
	}
	info := s.Redis.InfoMap(ctx)
	version := info.Item("Server", "redis_version")
	major, _, _ := strings.Cut(version, ".")
	switch n, err := strconv.Atoi(major); {
	case err != nil:
		found.Warn("It answers, and does not say its version.", "Make sure that it is Redis 7 or later, or Valkey.")
	case n < oldestRedis:
		found.Fail("Its version is "+version+".", "Upgrade to Redis 7 or later, or Valkey.")
	default:
		found.OK("It answers, as version " + version + ".")
	}
	if info.Item("Cluster", "cluster_enabled") == "1" {
		found.Fail("It is a cluster.", "Use one primary, with replicas and Sentinel if you like.")
	}
	if info.Item("Replication", "role") == "slave" {
		found.Fail("It is a replica.", "Point redis.url at the primary, or use redis.sentinel.")
	}
	switch replicas, err := strconv.Atoi(info.Item("Replication", "connected_slaves")); {
	case err != nil:
	case replicas < s.waitReplicas:
		found.Fail(fmt.Sprintf("It has %s, and every write waits for %d.", answer.Count(replicas, "replica"), s.waitReplicas), "Connect more, or lower redis.wait_replicas.")
	case replicas > 0 && s.waitReplicas == 0:
		found.Warn("It has replicas, and a failover could lose an acknowledged command.", "Set redis.wait_replicas: 1, with two replicas.")
	}
	s.expectSetting(ctx, &found, "appendonly", "yes", "a restart loses recent jobs and audit entries")
	s.expectSetting(ctx, &found, "maxmemory-policy", "noeviction", "it may drop jobs and locks to make room")
	return found
}

func (s *Store) expectSetting(ctx context.Context, found *answer.Findings, name, want, otherwise string) {
	switch got := s.Redis.ConfigGet(ctx, name).Val()[name]; got {
	case want:
		found.OK(name + " is " + want + ".")
	case "":
		found.Warn("It hides CONFIG, as managed services do, so "+name+" is unknown.", "In your provider's settings, make sure that "+name+" is "+want+", or "+otherwise+".")
	default:
		found.Fail(name+" is "+got+", so "+otherwise+".", "Put “"+name+" "+want+"” in its configuration.")
	}
}
