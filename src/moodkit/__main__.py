from moodkit.cli.app import main

main()
