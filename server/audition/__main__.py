from audition.main import main

main()
