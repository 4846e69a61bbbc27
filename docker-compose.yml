# A lab server. See docs/lab.md.
#   export TEXSEL_PASSWORD=...    # of your choosing; there is no default
#   docker compose up --detach --wait
#   export TEXSEL_LAB=mysql://texsel@127.0.0.1/texsel TEXSEL_STORE=~/texsel-store
#   texsel db create
name: texsel
services:
  mysql:
    image: mysql:8.4
    command:
      - --character-set-server=utf8mb4
      - --collation-server=utf8mb4_0900_bin
      - --innodb-buffer-pool-size=1G
      - --skip-log-bin  # with the log, only root may create the triggers that guard experiments
    environment:
      MYSQL_DATABASE: texsel
      MYSQL_USER: texsel
      MYSQL_PASSWORD: ${TEXSEL_PASSWORD:?choose a password and export it as TEXSEL_PASSWORD}
      # MYSQL_RANDOM_ROOT_PASSWORD would print the password to the container's log.
      MYSQL_ROOT_PASSWORD: ${TEXSEL_ROOT_PASSWORD:-${TEXSEL_PASSWORD}}
      MYSQL_ROOT_HOST: localhost
    ports:
      - "${TEXSEL_BIND:-127.0.0.1}:${TEXSEL_PORT:-3306}:3306"
    volumes:
      - mysql:/var/lib/mysql
    configs:
      - source: owner
        target: /docker-entrypoint-initdb.d/owner.sql
    healthcheck:
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
      interval: 2s
      retries: 60
    restart: unless-stopped
volumes:
  mysql:
configs:
  owner:  # what 'texsel db' needs
    content: |
      GRANT CREATE USER, ROLE_ADMIN ON *.* TO texsel;
      GRANT SELECT ON mysql.role_edges TO texsel;
      GRANT SELECT (user, host) ON mysql.user TO texsel;
      GRANT ALL ON texsel.* TO texsel WITH GRANT OPTION;
