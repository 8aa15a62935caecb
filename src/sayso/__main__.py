from sayso.cli.main import main

main()
