# make test-container. It takes minutes and needs root, so `make test` leaves it out.

.PHONY: test-container
test-container:
	@deploy/debian-packages buildah mmdebstrap postgresql python3-psycopg
	@test/container/run
