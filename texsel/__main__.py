from texsel.cli import main

main()
