from smallfolk.cli import main

main()
